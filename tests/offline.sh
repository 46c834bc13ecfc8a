#!/usr/bin/env bash
# Runs a command with only loopback, and ends every process it leaves behind.
# That takes root on Linux; anywhere else the command runs as it is.
if command -v ip >/dev/null && unshare -n -p -f --mount-proc true 2>/dev/null; then
  exec unshare -n -p -f --kill-child --mount-proc bash -c 'ip link set lo up; "$@"; exit $?' -- "$@"
fi
exec "$@"
