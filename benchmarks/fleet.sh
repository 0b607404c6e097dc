#!/usr/bin/env bash
# Runs bench-fleet from the folder $1.
set -euo pipefail

bin=$1
# Beside the programs: a temporary folder may be in memory, where a sync is free.
scratch=$(mktemp -d "$bin/../bench-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
export TEMPER_CACHE=$scratch/cache

"$bin/bench-fleet" "$scratch" throughput
"$bin/bench-fleet" "$scratch" scale
