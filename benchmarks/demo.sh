#!/usr/bin/env bash
# Gives the demo's recipes one held-out run in each of five campaigns, each with a
# fresh secret, and prints the mean and range of their figures.
set -euo pipefail

temper=$1
examples=$(dirname "${BASH_SOURCE[0]}")/../examples/matching-game/practice
scratch=$(mktemp -d)
export TEMPER_HOME=$scratch/home TEMPER_CACHE=$scratch/cache
"$temper" up --workers 2 --port 0 --http-port 0 >&2 &
fleet=$!
trap 'kill $fleet; wait; rm -rf "$scratch"' EXIT
"$temper" fetch practice >&2
until "$temper" queue &>/dev/null; do
  kill -0 $fleet
  sleep 0.2
done

prs=()
for round in 1 2 3 4 5; do
  echo "{name: round-$round, replicate_share: 0}" >"$scratch/campaign.yaml"
  "$temper" campaign create "$scratch/campaign.yaml" >/dev/null
  for recipe in "$examples"/*.yaml; do
    if [[ $recipe == */campaign.yaml ]]; then continue; fi
    prs+=("$("$temper" submit "$recipe" --campaign "round-$round" --json | jq .pr)")
  done
done
"$temper" wait "${prs[@]}" >&2
for round in 1 2 3 4 5; do
  "$temper" board --campaign "round-$round" --json >"$scratch/$round.json"
done

jq --slurp --raw-output '
  def short: . * 1000 | round / 1000;
  def summary: "\(add / length | short) (\(min | short) to \(max | short))";
  (["recipe", "score", "test_acc", "retention"]),
  (map(.rows[]) | group_by(.title) | sort_by(map(-.score) | add)[]
   | [.[0].title, (map(.score), map(.metrics.test_acc), map(.metrics.retention) | summary)]),
  (["base decisiveness", (map(.base.metrics.decisiveness) | summary)])
  | join(" | ")' "$scratch"/?.json
