#!/usr/bin/env bash
# Installs emcomm on a launcher's node, with any further packages given, and puts it on the PATH.
set -euo pipefail
python=3.11.13 # Ray needs the same Python on every node, down to the patch
least_driver=580 # for the CUDA 13 that torch brings

if driver="$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null)"; then
  if [[ "${driver%%.*}" -lt "$least_driver" ]]; then
    echo "torch needs NVIDIA's driver $least_driver or later; this node has ${driver%%.*}" >&2
    exit 1
  fi
fi

source="$(cd "$(dirname "$0")/.." && pwd)"
if [[ "$(~/emcomm-venv/bin/python --version 2>/dev/null)" != "Python $python" ]]; then
  python3 -m venv ~/emcomm-uv
  ~/emcomm-uv/bin/pip install uv # which downloads that Python
  ~/emcomm-uv/bin/uv venv --clear --seed --python "$python" ~/emcomm-venv
fi
~/emcomm-venv/bin/pip install --constraint "$source/constraints.txt" "${source}[cluster]" "$@"
# shellcheck disable=SC2016  # expanded when the shell starts
line='export PATH="$HOME/emcomm-venv/bin:$PATH"'
grep -qxF "$line" ~/.bashrc || echo "$line" >>~/.bashrc
