# shellcheck shell=bash
# Builds in $BUILD, for $DEVICE. $SANITIZE, $COMPILER and $TORCH_PYTHON make the other builds.

configure() {
  local cuda=OFF size="3 GB"
  if [[ $DEVICE == cuda* ]]; then cuda=ON size="6 GB"; fi
  use_environment "$DEVICE" "$size, 1 to 5 minutes"
  local stamp=$BUILD/environment
  if [[ -f $stamp && $(<"$stamp") == "$ENVIRONMENT${TORCH_IDENTITY:-}" ]]; then return; fi
  say "Configuring the build (15 seconds)"
  mkdir -p "$BUILD"
  cmake --fresh --log-level=WARNING -S "$ROOT" -B "$BUILD" -G Ninja \
    -DCMAKE_PREFIX_PATH="$ENVIRONMENT" -DCMAKE_CXX_COMPILER="${COMPILER:-$CXX}" \
    -DCMAKE_CXX_FLAGS="${COMPILER_FLAGS:-}" -DTEMPER_CUDA=$cuda -DTEMPER_SANITIZE="${SANITIZE:-}" \
    -DTEMPER_TORCH_PYTHON="${TORCH_PYTHON:-}" -DTEMPER_CCCL="${CCCL:-}" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$ENVIRONMENT/bin/ccache" >&2
  echo "$ENVIRONMENT${TORCH_IDENTITY:-}" >"$stamp"
}

# Builds the targets that follow the announcement in $1.
build() {
  configure
  say "$1"
  flock "$BUILD/environment" cmake --build "$BUILD" --parallel "$(build_jobs)" --target "${@:2}" >&2
}

build_programs() {
  build "Building the programs (the first time, 5 to 9 minutes on 2 cores)" programs
}
