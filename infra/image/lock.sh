#!/usr/bin/env bash
# Rewrites the images' requirements from pyproject.toml and constraints.txt. It needs uv.
set -euo pipefail
cd "$(dirname "$0")/../.."

python=$(sed -n 's/^ARG PYTHON_IMAGE=python:\([0-9.]*\).*/\1/p' infra/image/Dockerfile)
pins=$(uv pip compile pyproject.toml --extra excel --extra web --constraint constraints.txt \
  --no-header --no-annotate --no-python-downloads \
  --python-version "$python" --python-platform x86_64-manylinux_2_36)
gpu='^(torch==|triton==|nvidia-|cuda-)'

write() { { echo "# Written by lock.sh."; cat; } >"infra/image/$1"; }

grep -Ev "$gpu" <<<"$pins" | write requirements.txt
grep -E "$gpu" <<<"$pins" | write requirements-cuda.txt
printf '%s\n' "--index-url https://download.pytorch.org/whl/cpu" "$(grep '^torch==' <<<"$pins")+cpu" |
  write requirements-cpu.txt
