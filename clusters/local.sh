#!/usr/bin/env bash
# Runs a command on a Ray cluster of several nodes on this machine, then takes the cluster down.
#   sudo -E env PATH="$PATH" clusters/local.sh 2 emcomm simulate --workers 2
# Each node has one CPU and its own network namespace, home and /dev/shm. Only the head sees this
# folder, unless emcomm is installed in it. No route leads out. It needs Linux, root and iproute2.
# The command runs on the head, in this folder; `kill -9 -- -$NODE_2` fails the second node.
set -euo pipefail

if [[ $# -lt 2 ]]; then
  echo "usage: $0 NODES COMMAND [ARGUMENT ...]" >&2
  exit 2
fi
if [[ $$ -ne 1 ]]; then
  # As the first process of new namespaces, this script takes all others with it when it ends.
  exec unshare --net --pid --fork --kill-child --mount-proc "$BASH" "$0" "$@"
fi
trap 'exit 130' INT TERM
nodes="$1"
shift

scratch="$(mktemp -d /tmp/emcomm-cluster.XXXXXX)"
trap 'umount -l "$scratch"; rmdir "$scratch"' EXIT
mount -t tmpfs tmpfs "$scratch"
RAY_AUTH_TOKEN="$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 RAY_TMPDIR="$scratch" HOME="$scratch"
echo '{}' >"$HOME/ray_bootstrap_config.yaml" # or the head would query cloud metadata addresses

subnet=198.51.100
export RAY_ADDRESS="$subnet.1:6379"
ip link set lo up
ip link add cluster type bridge
ip address add "$subnet.1/24" dev cluster
ip link set cluster up
node=(ray start --num-cpus=1 --num-gpus="${GPUS_PER_NODE:-0}" --object-store-memory=200000000)
"${node[@]}" --head --node-ip-address="$subnet.1" --dashboard-host=127.0.0.1 >&2

export HIDDEN="$PWD"
for needed in "$(command -v ray)" "$(realpath "$0")" "$scratch"; do
  [[ "$needed" != "${PWD%/}"/* ]] || HIDDEN=
done
for number in $(seq 2 "$nodes"); do
  # shellcheck disable=SC2016  # expanded by the node's shell
  setsid unshare --net --mount --pid --fork --kill-child --mount-proc "$BASH" -ec '
    for folder in /dev/shm "$HOME" ${HIDDEN:+"$HIDDEN"}; do mount -t tmpfs tmpfs "$folder"; done
    cd "$HOME"
    until ip link show wire >/dev/null 2>&1; do sleep 0.05; done
    ip link set lo up; ip address add "$0/24" dev wire; ip link set wire up
    exec "$@" --block --node-ip-address="$0" --address="$RAY_ADDRESS"
  ' "$subnet.$number" "${node[@]}" >&2 &
  export "NODE_$number=$!"
  disown
  while [[ "/proc/$!/ns/net" -ef /proc/self/ns/net ]]; do sleep 0.05; done
  ip link add "node$number" master cluster up type veth peer name wire netns "$!"
done

timeout 120 python3 - "$nodes" <<'PYTHON'
import logging, sys, time, ray
ray.init(logging_level=logging.ERROR)
while len(ray.nodes()) < int(sys.argv[1]):
    time.sleep(0.2)
PYTHON
"$@"
