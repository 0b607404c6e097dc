#!/usr/bin/env bash
# Holds the memory estimate to the measured peak of a run on SmolLM2-135M.
# Fails if they are more than 20% apart.
set -euo pipefail

temper=$1
examples=$(dirname "${BASH_SOURCE[0]}")/../examples
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# A small game and panel save time, and leave the micro-batches as they are.
cat >"$scratch/game.yaml" <<'YAML'
model: HuggingFaceTB/SmolLM2-135M-Instruct
options: {categories: 4, panel_items: 5, score: test_acc}
YAML
cp "$examples"/linearize/smollm2/{train.jsonl,questions.csv} "$scratch"
cat >"$scratch/hybrid.yaml" <<'YAML'
model: HuggingFaceTB/SmolLM2-135M-Instruct
task: linearize
options: {train: train.jsonl, questions: questions.csv}
YAML
# Rows of about 500 tokens that share little.
jq --null-input --compact-output 'range(10; 26) as $i | {prompt: "Count from \($i)00.",
  completion: ([range(100) | $i * 100 + . | tostring] | join(" "))}' >"$scratch/long.jsonl"
cat >"$scratch/own.yaml" <<'YAML'
model: HuggingFaceTB/SmolLM2-135M-Instruct
task: questions
options: {train: long.jsonl, questions: questions.csv, panel_items: 5}
YAML

# hold CAMPAIGN KEYS
hold() {
  echo "{lr: 1e-5, steps: 8, $2}" >"$scratch/recipe.yaml"
  for command in check run; do
    "$temper" "$command" "$scratch/recipe.yaml" --campaign "$scratch/$1.yaml" --json
  done | jq --slurp --raw-output --arg method "$2" '
    .[0].estimate.memory[0].bytes as $estimate | .[1].peak_bytes as $peak
    | ($estimate / $peak * 100 - 100 | round) as $error
    | "\($method): estimate \($estimate / 1e6 | round) MB, peak \($peak / 1e6 | round) MB, \($error)%",
      if $error | fabs > 20 then error("more than 20% apart") else empty end'
}

status=0
hold game "modules: all" || status=1
hold game "modules: [mlp, norms], l2_sp: 1e-2" || status=1
hold game "lora: {rank: 16}" || status=1
hold game "lora: {rank: 32}, optimizer: muon, batch_size: 64" || status=1
hold game "modules: attention, layers: 15-29, format: documents" || status=1
hold own "lora: {rank: 16}, batch_size: 4" || status=1
hold hybrid "options: {replaced: 6}" || status=1
hold hybrid "lora: {rank: 8}, modules: mlp, options: {replaced: 24, matching: 1}" || status=1
exit $status
