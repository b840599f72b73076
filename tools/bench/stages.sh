# shellcheck shell=bash disable=SC2154 # The caller sets root.
# What the benchmarks share. Each defines build and run, and then calls main.

. "$root/tools/deps/build.sh"
# shellcheck disable=SC2034 # For the callers.
bench=$root/tools/bench
benchmark=${0##*/}

usage() {
  cat <<END
usage: tools/bench/$benchmark [all|build|run [DIRECTORY]]
  build   compile everything into DIRECTORY (default: build/bench); needs no GPU
  run     needs only DIRECTORY, an sm_90 GPU and $1
  all     both; the default
REGPOOL_BUILD names a finished build to use. Nothing is then installed or rebuilt, so source
build/deps/env.sh first.
END
}

die() {
  echo "$benchmark: $*" >&2
  exit 1
}

prepare() {
  built=${REGPOOL_BUILD:-$root/build}
  if [[ -z ${REGPOOL_BUILD-} ]]; then
    set_up --tests
    build_regpool
  fi
  mkdir -p "$out"
}

nvcc_ptx() { nvcc -std=c++17 -arch=compute_90a -ptx "$@"; }

# Asks the newest LLVM that the plugin is built for.
llvm_config() { "${REGPOOL_LLVM_CONFIGS%%;*}" "$@"; }

clang_ptx() {
  "$(llvm_config --bindir)/clang" -x cuda --cuda-device-only --cuda-gpu-arch=sm_90a "--cuda-path=$CUDA_HOME" \
    -Wno-unknown-cuda-version -std=c++17 -O3 -S "$@"
}

plugin_ptx() {
  local version
  version=$(llvm_config --version)
  clang_ptx "-fpass-plugin=$built/lib/regpool-llvm${version%%.*}.so" "$@"
}

# NVIDIA's Python packages keep the runtime in lib, where nvcc does not look.
nvcc_host() { nvcc -std=c++17 -O3 -DNDEBUG -arch=compute_90a "$@" "-L$CUDA_HOME/lib" -ldl; }

assemble() {
  rm -f "$out/$1.cubin"
  if ! ptxas -v -arch=sm_90a "$out/$1.ptx" -o "$out/$1.cubin" 2>"$out/$1.log"; then
    cat "$out/$1.log" >&2
    exit 1
  fi
  echo "$1: $(grep -o '[0-9]* bytes spill stores' "$out/$1.log")"
}

# bounded PROGRAM ARGUMENT...: an overdrawn pool hangs the kernel, hence the time limit.
bounded() {
  [[ -x $out/$1 ]] || die "$out is incomplete; run the build stage first"
  timeout --verbose --kill-after=5 60 "$out/$1" "${@:2}"
}

# main WHAT_RUN_NEEDS ARGUMENT...
main() {
  local needs=$1
  shift
  out=${2:-$root/build/bench}
  case $#:${1-all} in
  [012]:all)
    prepare
    build
    run
    ;;
  [12]:build)
    prepare
    build
    ;;
  [12]:run) run ;;
  1:-h | 1:--help) usage "$needs" ;;
  *) usage "$needs" >&2 && exit 2 ;;
  esac
}
