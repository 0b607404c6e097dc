#!/usr/bin/env bash
# Runs bench-fleet, from the folder $1, and Ray Tune with the Python $2.
set -euo pipefail

bin=$1
# Beside the programs: a temporary folder may be in memory, where a sync is free.
scratch=$(mktemp -d "$bin/../bench-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
export TEMPER_CACHE=$scratch/cache

"$bin/bench-fleet" "$scratch" throughput
"$bin/bench-fleet" "$scratch" scale

# Ray listens on every interface, so it gets a network of its own.
unshare --net --map-root-user "$2" "$(dirname "$0")/ray_tune.py" "$scratch/ray" 2>"$scratch/ray.log" | tail -n 1 || {
  tail "$scratch/ray.log" >&2
  exit 1
}
