# shellcheck shell=bash
# Installations: the programs with every library that they load, found relative
# to themselves, so that the folder can be moved.

# Prints the libraries of the environment that these files load.
libraries_of() {
  ldd "$@" 2>/dev/null | awk '$2 == "=>" { print $3 }' | xargs realpath --no-symlinks |
    grep "^$ENVIRONMENT/" | sort -u
}

# Prints those that the runner opens by name, which ldd cannot see.
opened_libraries() {
  find "$ENVIRONMENT/lib" -maxdepth 1 -regextype egrep -regex \
    '.*/lib(mkl_(def|mc3|avx[0-9]*|vml_.*|core|intel_lp64|(intel|gnu)_thread|rt)|cudnn.*|nvrtc|nvJitLink)\.so\.[0-9]+|.*/lib(torch_cuda_linalg|caffe2_nvrtc)\.so|.*/libnvrtc-builtins\.so\.[0-9]+\.[0-9]+'
}

# copy_programs FOLDER PROGRAM...: puts them in FOLDER/bin, to load from FOLDER/lib.
copy_programs() {
  local file
  for file in "${@:2}"; do
    cp --dereference "$BUILD/bin/$file" "$1/bin"
    "$ENVIRONMENT/bin/x86_64-conda-linux-gnu-strip" "$1/bin/$file"
    # shellcheck disable=SC2016 # The loader expands it.
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$1/bin/$file"
  done
}

# compress NAME LEVEL: makes build/package/stage an archive, and prints its path.
compress() {
  local folder=$ROOT/build/package
  say "Compressing it (a minute)"
  tar -C "$folder" --owner 0 --group 0 --transform "s,^stage,$1," \
    --use-compress-program "gzip -$2" -cf "$folder/$1.tar.gz" stage
  rm -rf "$folder/stage"
  echo "$folder/$1.tar.gz"
}

# stage PREFIX [--client]
stage() {
  local own=$1/lib/temper programs=(temper) loaded=() file
  if [[ ${2:-} == --client ]]; then
    build "Building the client" temper
  else
    build_programs
    programs+=(temper-{coordinator,worker,runner,keeper,bwrap})
    mapfile -t loaded < <(opened_libraries)
  fi
  # A program that is running keeps its old files.
  rm -rf "$own" "$1/share/temper"
  mkdir -p "$own"/{bin,lib} "$1/bin" "$1/share/temper" "$1/share/bash-completion/completions" ||
    die "cannot write to $1; name a folder of your own, such as ~/.local"
  say "Copying the programs and their libraries to $1"
  {
    libraries_of "${programs[@]/#/$BUILD/bin/}" "${loaded[@]}"
    printf '%s\n' "${loaded[@]}"
  } | sort -u | xargs cp --dereference --target-directory "$own/lib"
  copy_programs "$own" "${programs[@]}"
  for file in temper{,-coordinator,-worker}; do
    rm -f "$1/bin/$file"
    if [[ -f $own/bin/$file ]]; then ln -s "../lib/temper/bin/$file" "$1/bin"; fi
  done
  cp -r --dereference "$ROOT"/{README.md,dashboards,deploy,docs,examples,proto} "$1/share/temper"
  "$own/bin/temper" completion bash >"$1/share/bash-completion/completions/temper"
}

install_at() {
  local prefix=$HOME/.local flag='' word
  for word; do
    case $word in
      --client) flag=$word ;;
      -*) die "install takes a folder and --client, not $word" ;;
      *) prefix=$word ;;
    esac
  done
  stage "$prefix" "$flag"
  say "Installed $prefix/bin/temper. With that folder on PATH, try: temper demo"
}

# Builds the runner for the PyTorch of Python $1. Sets `version`, `home` and `library_folders`.
build_runner_for() {
  local found
  TORCH_PYTHON=$(command -v "$1") || die "cannot find the Python '$1'"
  TORCH_PYTHON=$(realpath --no-symlinks "$TORCH_PYTHON")
  found=$("$TORCH_PYTHON" "$ROOT/scripts/describe_torch.py" version home library_folders) ||
    die "cannot build against the PyTorch of $1"
  { read -r version && read -r home && read -r library_folders; } <<<"$found"
  # shellcheck disable=SC2034 # build.sh reads it.
  CCCL=$(make_environment cccl "15 MB, a few seconds")
  # shellcheck disable=SC2034 # build.sh reads them.
  DEVICE=cpu BUILD=$ROOT/build/runner TORCH_IDENTITY=" $home $version"
  build "Building the runner for PyTorch $version (the first time, about 6 minutes)" temper-runner temper-keeper
}

# The runner alone, for that PyTorch. It brings every library but those.
package_runner() {
  local folder=$ROOT/build/package/stage programs=(temper-{runner,keeper,bwrap})
  local own=$folder/lib/temper found version home library_folders
  build_runner_for "$1"
  rm -rf "$folder"
  mkdir -p "$own"/{bin,lib} "$folder/bin"
  copy_programs "$own" "${programs[@]}"
  # PyTorch's own libraries come first, and so are left out.
  LD_LIBRARY_PATH=$home/lib:$ENVIRONMENT/lib libraries_of "${programs[@]/#/$own/bin/}" |
    xargs cp --dereference --target-directory "$own/lib"
  "$ENVIRONMENT/bin/x86_64-conda-linux-gnu-strip" --strip-unneeded "$own"/lib/lib{stdc++,gcc_s}.so.*
  sed "s|@TORCH_VERSION@|$version|; s|@LIBRARY_FOLDERS@|$library_folders|" \
    "$ROOT/deploy/runner-launcher.sh" >"$folder/bin/temper-runner"
  chmod +x "$folder/bin/temper-runner"
  found=$(TEMPER_PYTHON=$TORCH_PYTHON "$folder/bin/temper-runner" --version) || die "the runner does not start"
  compress "temper-runner-$found-torch-${version//+/-}-linux-x86_64" 9
}

# Prints the archive's path.
package() {
  case $* in
    "" | --client) ;;
    "--runner --torch "?*)
      package_runner "$3"
      return
      ;;
    "--torch "?*" --runner")
      package_runner "$2"
      return
      ;;
    *) die "package takes --client, or --runner --torch PYTHON" ;;
  esac
  local folder=$ROOT/build/package/stage kind=${1:-$DEVICE}
  stage "$folder" "$@"
  compress "temper-$("$folder/bin/temper" --version)-${kind#--}-linux-x86_64" 1
}
