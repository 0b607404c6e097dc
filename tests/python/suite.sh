#!/usr/bin/env bash
# Installs the package as a user would, in a fresh virtual environment outside the
# checkout, and checks it from there. The arguments are pytest's.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH MYPYPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONPYCACHEPREFIX=$scratch/bytecode

python -m venv venv
export PATH=$scratch/venv/bin:$PATH
# Alone first, so that the tests' tools cannot supply a dependency that it forgot.
pip install --quiet --no-compile "$root/python"
python -c 'import temper'
pip install --quiet --no-compile --requirement "$root/tests/python/requirements.txt"

mypy --strict --config-file "$root/python/pyproject.toml" --package temper
mypy --strict --config-file "$root/python/pyproject.toml" "$root"/examples/python/*.py
PYTHONPATH=$root/tests/support python -m pytest -q -p no:cacheprovider "$root/tests/python" "$@"
