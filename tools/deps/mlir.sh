# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# MLIR's programs, headers and library, beside those of the newest LLVM.

have_mlir() {
  local config
  config=$(llvm_config "$llvm_newest" mlir-opt mlir-translate) &&
    [[ -e $("$config" --includedir)/mlir/IR/MLIRContext.h ]]
}

need_mlir() {
  local packages=("mlir-$llvm_newest-tools" "libmlir-$llvm_newest"{,-dev})
  if have_mlir; then return 0; fi
  # Unpacked, they are found only under the same prefix as an unpacked LLVM.
  apt_is_system_wide || packages+=("clang-$llvm_newest" "libclang-common-$llvm_newest-dev")
  llvm_from_apt "$llvm_newest" "${packages[@]}" ||
    say "warning: cannot install MLIR $llvm_newest, so the tests in test/mlir will fail"
}
