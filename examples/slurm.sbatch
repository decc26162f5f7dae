#!/bin/bash
# Usage, with cosgnn's environment active:
#   sbatch [--gpus-per-node=4] examples/slurm.sbatch STUDY RUN [FLAGS OF cosgnn sweep]
# RUN must be on a file system that all nodes see, since a requeued job may start on any.
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --no-kill
set -euo pipefail
study=$1 run=$2

# srun hands the token to every node.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
# Otherwise Ray takes so long to end that Slurm kills it.
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0

# Runs Ray with what the job has of this node. The system picks the ports, as nodes may be shared.
ray_node() {
  # A socket's path has at most 107 bytes, so $TMPDIR may be too long.
  folder=$(mktemp -d /tmp/ray-XXXXXX)
  trap 'kill $! 2>/dev/null; wait; rm -rf "$folder"' EXIT
  trap 'exit 0' TERM
  ray start --block --temp-dir="$folder" --disable-usage-stats \
    --num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}" \
    --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0 "$@" >/dev/null &
  wait
}
export -f ray_node

# This script runs on the first node, which is both the head and the driver.
head=$(hostname) port=$((20000 + SLURM_JOB_ID % 10000))
bash -c 'ray_node "$@"' _ --head --port=$port --include-dashboard=false &
head_pid=$!
until (: >"/dev/tcp/$head/$port") 2>/dev/null; do
  kill -0 $head_pid # Ends the job if Ray has failed.
  sleep 1
done

others=$((SLURM_JOB_NUM_NODES - 1))
if ((others)); then
  # Nodes get work as they join, so there is no need to wait for them.
  srun --no-kill --kill-on-bad-exit=0 --wait=0 --nodes=$others --ntasks=$others \
    --cpus-per-task="$SLURM_CPUS_PER_TASK" --exclude="$SLURMD_NODENAME" \
    bash -c 'ray_node "$@"' _ --address="$head:$port" &
fi

progress() { cosgnn status "$run" 2>/dev/null || true; }
before=$(progress)
flags=(--address "$head:$port" --out "$run" "${@:3}")
left=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%L)
if [[ $left == [0-9]* ]]; then
  flags+=(--time-limit "$left")
fi
code=0
cosgnn sweep "$study" "${flags[@]}" || code=$?

# Ends Ray on the other nodes and on this one, in a way that lets each remove its folder.
scancel --signal=TERM "$SLURM_JOB_ID" || true
kill $head_pid || true
wait

# A run whose fits have all ended is complete, also if some failed. A job that got nothing done
# would get nothing done again.
if ((code == 1 && ${SLURM_RESTART_COUNT:-0} < 100)) &&
  grep -Eqs '"state": "(incomplete|running)"' "$run/run.json" && [[ $(progress) != "$before" ]]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit $code
