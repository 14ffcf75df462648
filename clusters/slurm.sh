#!/usr/bin/env bash
# Starts Ray on a job's nodes and runs one emcomm command on it. With emcomm on the PATH:
#   sbatch clusters/slurm.sh simulate --population 10000 --workers 32 --out run
# Add --gpus-per-node=N for GPU workers, which need NVIDIA's driver 580 or later.
# Slurm ends Ray with the job; other jobs are untouched.
#SBATCH --job-name=emcomm
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=01:00:00
#SBATCH --signal=B:TERM@120
set -euo pipefail

# The token travels in the job's environment, so other users see it in no file or command line.
RAY_AUTH_TOKEN="$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 10000))
export RAY_ADDRESS="${nodes[0]}:$port"

# Another user's Ray may own /tmp/ray. The path is short because Ray's sockets lie below it.
export RAY_TMPDIR="/tmp/ray-$SLURM_JOB_ID-$RANDOM"

options=(--block --num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}")
# Jobs may share a node, so the system picks the ports.
options+=(--min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0)
# Ray would size itself by the whole node, and Slurm would kill the job for using that much.
megabytes="${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_PER_TASK))}"
if [[ "$megabytes" -gt 0 ]]; then
  tenth=$((megabytes * 1024 * 1024 / 10))
  options+=(--memory=$((8 * tenth)) --object-store-memory="$tenth")
fi

start_node() {
  (
    umask 077 # keeps other users out of Ray's logs and sockets
    exec srun --nodes=1 --ntasks=1 --nodelist="$1" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
      ray start "${options[@]}" "${@:2}"
  ) &
}

wait_for_nodes() {
  for _ in $(seq 60); do
    [[ "$(timeout 30 ray status 2>/dev/null | grep -c '^ *1 node_')" -ge "$1" ]] && return
    sleep 5
  done
  echo "Ray did not start on $1 nodes" >&2
  exit 1
}

start_node "${nodes[0]}" --head --port="$port" --include-dashboard=false \
  --ray-client-server-port=$((30000 + SLURM_JOB_ID % 2500)) # unused, but Ray always opens one
wait_for_nodes 1
for node in "${nodes[@]:1}"; do
  start_node "$node" --address="$RAY_ADDRESS"
done
wait_for_nodes "${#nodes[@]}"

# As the batch process, emcomm gets the warning before the time limit and saves a checkpoint.
exec emcomm "$@"
