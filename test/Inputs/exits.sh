# shellcheck shell=bash
# usage: exits.sh STATUS COMMAND...
"${@:2}"
status=$?
if [[ $status != "$1" ]]; then
  echo "exits: expected status $1, got $status from: ${*:2}" >&2
  exit 1
fi
