#!/usr/bin/env bash
# Installs emcomm on a launcher's node, with any further packages given, and puts it on the PATH.
set -euo pipefail
source="$(cd "$(dirname "$0")/.." && pwd)"
python3 -m venv ~/emcomm-venv
~/emcomm-venv/bin/pip install --constraint "$source/constraints.txt" "${source}[cluster]" "$@"
# shellcheck disable=SC2016  # expanded when the shell starts
line='export PATH="$HOME/emcomm-venv/bin:$PATH"'
grep -qxF "$line" ~/.bashrc || echo "$line" >>~/.bashrc
