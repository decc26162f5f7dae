#!/bin/sh
# An hour at a time, on at most four cores. Run it again until it exits with 0.
exec cosgnn sweep "$(dirname "$0")/study.yaml" --workers 4 --time-limit 1h --out runs/laptop "$@"
