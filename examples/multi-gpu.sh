#!/bin/sh
# Every visible GPU gets a worker; choose among them with CUDA_VISIBLE_DEVICES.
# GPUs are used without --device cuda too. With it, a missing GPU is an error.
exec cosgnn sweep "$(dirname "$0")/study.yaml" --device cuda --out runs/multi-gpu "$@"
