#!/usr/bin/env bash
# bundle.sh ARCHIVE VENV BWRAP: runs the runner's archive with nothing in view but the
# system's own files and that virtual environment: no checkout, conda or network.
set -euo pipefail
archive=$1 venv=$2 bwrap=$3

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

bytes=$(stat --format %s "$archive")
echo "$(basename "$archive") is $((bytes / 1000000)) MB"
((bytes <= 55000000)) || fail "the archive is over 55 MB"

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder"/{runner,home,other}
tar -xf "$archive" -C "$folder/runner" --strip-components 1
base=$("$venv/bin/python" -c 'import sys; print(sys.base_prefix)')

# The environment is shown at another path than the one that it was built against.
isolated() {
  local shown=() path
  for path in /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /sys "$base"; do
    shown+=(--ro-bind-try "$path" "$path")
  done
  "$bwrap" --unshare-all --die-with-parent --clearenv --proc /proc --dev /dev --tmpfs /tmp \
    "${shown[@]}" --ro-bind "$venv" /venv --ro-bind "$folder/runner" "/opt/a runner" \
    --ro-bind "$folder/other" /other --bind "$folder/home" /home --chdir /home \
    --setenv HOME /home --setenv PATH /venv/bin:/usr/bin:/bin -- env "$@"
}
runner="/opt/a runner/bin/temper-runner"

# refused TEXT VARIABLE=VALUE
refused() {
  local said
  if said=$(isolated "$2" "$runner" --version 2>&1); then fail "it started with $2"; fi
  [[ $said == *"$1"* ]] || fail "with $2 it said: $said"
}
mkdir "$folder/other/torch"
touch "$folder/other/torch/__init__.py"
echo '__version__ = "2.9.1+cpu"' >"$folder/other/torch/version.py"
refused "built for torch 2.11.0+cu130, and /venv/bin/python3 has 2.9.1+cpu" PYTHONPATH=/other
refused "has no PyTorch" "TEMPER_PYTHON=$base/bin/python"
refused "cannot find Python" TEMPER_PYTHON=/no/python

isolated "$runner" selftest --shape small --out report.json
"$venv/bin/python" - "$folder/home/report.json" <<'PYTHON'
import json, sys
report = json.load(open(sys.argv[1]))
assert report["libtorch"] == "2.11.0" and report["failed"] == 0, report
skipped = {check["name"] for check in report["checks"] if check["status"] == "skipped"}
assert {name for name in skipped if not name.endswith("-transformers")} == {"gpu"}, skipped
PYTHON
echo "The archive passed its self-test, on the CPU."
