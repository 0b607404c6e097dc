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

# stage PREFIX [--client]
stage() {
  local own=$1/lib/temper programs=(temper) loaded=() file
  if [[ ${2:-} == --client ]]; then
    build "Building the client" temper
  else
    build_programs
    programs+=(temper-{coordinator,worker,runner,keeper,mpiexec,bwrap})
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
  for file in "${programs[@]}"; do
    cp --dereference "$BUILD/bin/$file" "$own/bin"
    "$ENVIRONMENT/bin/x86_64-conda-linux-gnu-strip" "$own/bin/$file"
    # shellcheck disable=SC2016 # The loader expands it.
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$own/bin/$file"
  done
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

# Prints the archive's path.
package() {
  [[ ${1:---client} == --client ]] || die "package takes only --client"
  local folder=$BUILD/package/stage name kind=${1:-$DEVICE}
  stage "$folder" "$@"
  name=temper-$("$folder/bin/temper" --version)-${kind#--}-linux-x86_64
  say "Compressing it (a minute)"
  tar -C "$BUILD/package" --owner 0 --group 0 --transform "s,^stage,$name," \
    --use-compress-program 'gzip -1' -cf "$BUILD/package/$name.tar.gz" stage
  rm -rf "$folder"
  echo "$BUILD/package/$name.tar.gz"
}
