#!/bin/sh
# Starts a runner that was built for an installed PyTorch. TEMPER_PYTHON names the
# Python that has it; by default, python3 on PATH. `./run package --runner` fills in
# the two values below.
set -eu
built_for='@TORCH_VERSION@'
library_folders='@LIBRARY_FOLDERS@'

# Importing torch takes seconds, so this only finds it.
find_torch='
import importlib.util, os, runpy, sys
built_for, folders = sys.argv[1:]
spec = importlib.util.find_spec("torch")
if spec is None or spec.origin is None:
    sys.exit(f"temper-runner: {sys.executable} has no PyTorch; "
             f"set TEMPER_PYTHON to a Python with torch {built_for}")
home = os.path.dirname(spec.origin)
found = runpy.run_path(os.path.join(home, "version.py"))["__version__"]
if found != built_for:
    sys.exit(f"temper-runner: this runner was built for torch {built_for}, and {sys.executable} "
             f"has {found}; set TEMPER_PYTHON, or build one with ./run package --runner")
print(":".join(os.path.join(home, folder) for folder in folders.split(":")))
'
if ! TEMPER_PYTHON=$(command -v "${TEMPER_PYTHON:-python3}"); then
  echo "temper-runner: cannot find Python; set TEMPER_PYTHON to one with torch $built_for" >&2
  exit 1
fi
folders=$("$TEMPER_PYTHON" -c "$find_torch" "$built_for" "$library_folders")
export TEMPER_PYTHON LD_LIBRARY_PATH="$folders${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "$(dirname "$(readlink -f "$0")")/../lib/temper/bin/temper-runner" "$@"
