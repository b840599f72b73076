# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# Every supported LLVM, with its clang, for test/matrix. What the machine lacks comes from
# conda-forge, each under a prefix of its own, since one prefix holds one release.

matrix_prefix() { echo "$deps/llvm-$1"; }

# The record is written last, so an install that was cut short is done again.
matrix_install() {
  local prefix program
  prefix=$(matrix_prefix "$1")
  conda=$prefix conda_install "llvmdev=$1" "clang=$1" "clangxx=$1" || return
  # conda-forge keeps the test programs apart from the rest.
  for program in "$prefix"/libexec/llvm/*; do
    [[ -e $prefix/bin/${program##*/} ]] || ln -s "$program" "$prefix/bin/"
  done
  touch "$prefix/complete"
}

# Writes the llvm-config of each to build/deps/matrix, separated by semicolons.
need_matrix() {
  local major config configs=()
  for major in "${llvm_supported[@]}"; do
    if ! config=$(llvm_config "$major" clang); then
      [[ -e $(matrix_prefix "$major")/complete ]] || matrix_install "$major" ||
        die "cannot install LLVM $major. Install it with its headers and clang, or put" \
          "micromamba, mamba or conda on PATH."
      config=$(matrix_prefix "$major")/bin/llvm-config
    fi
    configs+=("$config")
  done
  (IFS=';' && echo "${configs[*]}") >"$deps/matrix"
}
