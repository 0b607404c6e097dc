#!/usr/bin/env bash
# Holds the memory estimate to the measured peak of a run on SmolLM2-135M.
# Fails if they are more than 20% apart.
set -euo pipefail

temper=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# A small game and panel save time, and leave the micro-batches as they are.
cat >"$scratch/campaign.yaml" <<'YAML'
model: HuggingFaceTB/SmolLM2-135M-Instruct
options: {categories: 4, panel_items: 5, score: test_acc}
YAML

for method in "modules: all" "modules: [mlp, norms], l2_sp: 1e-2" "lora: {rank: 16}"; do
  echo "{lr: 1e-5, steps: 8, $method}" >"$scratch/recipe.yaml"
  for command in check run; do
    "$temper" "$command" "$scratch/recipe.yaml" --campaign "$scratch/campaign.yaml" --json
  done | jq --slurp --raw-output --arg method "$method" '
    .[0].estimate.memory[0].bytes as $estimate | .[1].peak_bytes as $peak
    | ($estimate / $peak * 100 - 100 | round) as $error
    | "\($method): estimate \($estimate / 1e6 | round) MB, peak \($peak / 1e6 | round) MB, \($error)%",
      if $error | fabs > 20 then error("more than 20% apart") else empty end'
done
