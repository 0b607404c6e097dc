#!/usr/bin/env bash
# Prints the files that the build in folder $1 compiles for the sources that
# follow: a folder's unit (cmake/speed.cmake), or else the source itself.
set -euo pipefail

mapfile -t units < <(jq -r '.[].file | select(test("/Unity/"))' "$1/compile_commands.json")
for source in "${@:2}"; do
  grep -lF "#include \"$source\"" "${units[@]}" || realpath "$source"
done | sort -u
