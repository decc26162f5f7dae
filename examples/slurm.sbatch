#!/bin/bash
# Usage, with cosgnn's environment active: sbatch examples/slurm.sbatch STUDY RUN
# Submit it again, or let Slurm requeue it, and the run goes on.
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=4
#SBATCH --time=12:00:00
#SBATCH --requeue
set -euo pipefail

# srun hands the token to every node.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN

head=$(hostname)
port=$((20000 + SLURM_JOB_ID % 10000))
node=(--num-cpus="$SLURM_CPUS_PER_TASK" --disable-usage-stats)

# This script runs on the first node, which is both the head and the driver.
ray start --head --port="$port" --include-dashboard=false "${node[@]}"
others=$((SLURM_JOB_NUM_NODES - 1))
if ((others)); then
  # Nodes get work as they join, so there is no need to wait for them.
  srun --no-kill --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" \
    ray start --address="$head:$port" --block "${node[@]}" &
fi

# A few minutes under --time, for the start-up above.
cosgnn sweep "$1" --address "$head:$port" --device cuda --time-limit 11:55:00 --out "$2"
