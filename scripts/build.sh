# shellcheck shell=bash
# Builds in $BUILD, for $DEVICE. $SANITIZE, $COMPILER and $TORCH_PYTHON make the other builds.

configure() {
  local cuda=OFF
  if [[ $DEVICE == cuda* ]]; then cuda=ON; fi
  local stamp=$BUILD/environment identity=$ENVIRONMENT${TORCH_IDENTITY:-}${COMPILER:-}
  if [[ -f $stamp && $(<"$stamp") == "$identity" ]]; then return; fi
  say "Configuring the build (15 seconds)"
  cmake --fresh --log-level=WARNING -S "$ROOT" -B "$BUILD" -G Ninja \
    -DCMAKE_PREFIX_PATH="$ENVIRONMENT" -DCMAKE_CXX_COMPILER="${COMPILER:-$CXX}" \
    -DCMAKE_CXX_FLAGS="${COMPILER_FLAGS:-}" -DTEMPER_CUDA=$cuda -DTEMPER_SANITIZE="${SANITIZE:-}" \
    -DTEMPER_TORCH_PYTHON="${TORCH_PYTHON:-}" -DTEMPER_CCCL="${CCCL:-}" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$ENVIRONMENT/bin/ccache" >&2
  echo "$identity" >"$stamp"
}

# Builds the targets that follow the announcement in $1.
build() {
  use_environment "$DEVICE" "3 GB, or 6 with CUDA; 1 to 5 minutes"
  mkdir -p "$BUILD"
  # Two builds at once in one folder would spoil it.
  {
    flock 9
    configure
    say "$1"
    cmake --build "$BUILD" --parallel "$(build_jobs)" --target "${@:2}" >&2
  } 9>"$BUILD/lock"
}

build_programs() {
  build "Building the programs (the first time, 5 to 9 minutes on 2 cores)" programs
}
