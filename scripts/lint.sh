# shellcheck shell=bash
# Every linter, over every file that git does not ignore.

sources() {
  local file
  git ls-files --cached --others --exclude-standard "$@" | while read -r file; do
    if [[ -f $file ]]; then echo "$file"; fi
  done
}

lint() {
  cd "$ROOT" || exit
  build "Generating the sources that the linters read" generated
  use_tools lint "1 GB, about a minute"
  # Rust's tools are called by name: `cargo` may prefer those in ~/.cargo/bin.
  local crate crates=(common/formats/decoder worker/runner/binding)
  if [[ ${1:-} == --fix ]]; then
    sources '*.cc' '*.h' | xargs clang-format -i
    buf format --write proto
    ruff format --quiet .
    biome check --write
    for crate in "${crates[@]}"; do cargo-fmt --manifest-path "$crate/Cargo.toml"; done
  fi
  say "clang-format, buf, the layers, shellcheck, ruff, mypy"
  sources '*.cc' '*.h' | xargs clang-format --dry-run --Werror
  buf lint proto
  buf format --diff --exit-code proto
  buf breaking proto --against tests/fixtures/release-a90963a/protos.binpb.gz
  sources '*.cc' '*.h' | xargs python scripts/check_layers.py build/layers.txt
  sources run .ci/run '*.sh' '*.bash' | xargs shellcheck --external-sources
  ruff check --quiet --no-cache .
  ruff format --quiet --no-cache --check .
  sources 'benchmarks/*.py' 'examples/*.py' 'scripts/*.py' 'worker/*.py' |
    xargs mypy --cache-dir "$TOOLS/mypy" --ignore-missing-imports --disallow-untyped-defs
  say "biome, tsc"
  biome ci --error-on-warnings
  CONDA_PREFIX=$(make_environment lint "") tsc --project page
  say "clippy"
  for crate in "${crates[@]}"; do
    cargo-fmt --check --manifest-path "$crate/Cargo.toml"
    cargo-clippy clippy --quiet --release --manifest-path "$crate/Cargo.toml" \
      --target-dir "$CARGO_TARGET_DIR/${crate##*/}" -- --deny warnings
  done
  export TIDY_CACHE=$TOOLS/tidy
  say "Each source alone, and its mutexes (the first time, about 7 minutes; then only what changed)"
  sources '*.cc' | xargs -n 1 -P "$(build_jobs)" scripts/clang.sh alone
  say "clang-tidy (the first time, about 5 minutes; then only what changed)"
  sources '*.cc' | xargs scripts/units.sh build | xargs -n 1 -P "$(build_jobs)" scripts/clang.sh tidy
  say "Lint is clean"
}
