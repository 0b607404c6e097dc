#!/usr/bin/env bash
# Runs the demo five times, each with a fresh secret, and prints the mean and
# range of every recipe's held-out figures. The first run pretrains the model.
set -euo pipefail

temper=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export TEMPER_HOME=$scratch/home TEMPER_CACHE=$scratch/cache

for round in 1 2 3 4 5; do
  SECONDS=0
  "$temper" demo --json >"$scratch/$round.json" 2>"$scratch/log" || {
    cat "$scratch/log" >&2
    exit 1
  }
  echo "demo $round took $SECONDS s" >&2
done

jq --slurp --raw-output '
  def short: . * 1000 | round / 1000;
  def summary: "\(add / length | short) (\(min | short) to \(max | short))";
  (["recipe", "score", "test_acc", "retention"]),
  (map(.rows[]) | group_by(.title) | sort_by(map(-.score) | add)[]
   | [.[0].title, (map(.score), map(.metrics.test_acc), map(.metrics.retention) | summary)]),
  (["base decisiveness", (map(.base.metrics.decisiveness) | summary)])
  | join(" | ")' "$scratch"/?.json
