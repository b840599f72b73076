# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# Finding and installing LLVM and clang.

llvm_supported=(22 21 20 19 18)
llvm_newest=22
# Launch bounds are metadata up to LLVM 20 and attributes from 21, so the tests need one of each.
llvm_older=19

llvm_candidates() {
  echo "$unpacked/usr/lib/llvm-$1/bin/llvm-config"
  echo "$conda/bin/llvm-config"
  if $private; then return 0; fi
  echo "/usr/lib/llvm-$1/bin/llvm-config"
  type -aP "llvm-config-$1" llvm-config || true
}

# llvm_config MAJOR [PROGRAM...]: print the llvm-config of an LLVM that has its headers, the NVPTX
# target, the programs that the tests run, and any others named.
llvm_config() {
  local major=$1 config bin program
  while IFS= read -r config; do
    [[ -x $config && $("$config" --version 2>/dev/null) == "$major".* ]] || continue
    [[ -e $("$config" --includedir)/llvm-c/Core.h ]] || continue
    [[ $("$config" --targets-built) == *NVPTX* ]] || continue
    bin=$("$config" --bindir)
    for program in opt llc FileCheck "${@:2}"; do
      [[ -x $bin/$program ]] || continue 2
    done
    echo "$config"
    return
  done < <(llvm_candidates "$major")
  return 1
}

# Print every usable llvm-config, newest first, separated by semicolons.
llvm_configs() {
  local major configs=() config
  for major in "${llvm_supported[@]}"; do
    if config=$(llvm_config "$major"); then configs+=("$config"); fi
  done
  local IFS=';'
  echo "${configs[*]}"
}

# llvm_from_apt MAJOR [PACKAGE...]
llvm_from_apt() { apt_install "llvm-$1"{,-dev,-tools} "libllvm$1" "${@:2}"; }

llvm_from_conda() {
  local program
  conda_install "llvmdev>=${llvm_supported[-1]},<$((llvm_newest + 1))" || return
  # conda-forge keeps the test programs apart from the rest.
  for program in "$conda"/libexec/llvm/*; do
    [[ -e $conda/bin/${program##*/} ]] || ln -s "$program" "$conda/bin/"
  done
}

# The note of a miss saves asking apt again at every run.
need_llvm() {
  local missed=$deps/no-llvm-$llvm_newest major
  if llvm_config "$llvm_newest" >/dev/null; then return 0; fi
  if [[ -e $missed && -n $(llvm_configs) ]]; then return 0; fi
  for major in "${llvm_supported[@]}"; do
    llvm_from_apt "$major" || true
    if [[ -n $(llvm_configs) ]]; then break; fi
  done
  [[ -n $(llvm_configs) ]] || llvm_from_conda || true
  [[ -n $(llvm_configs) ]] ||
    die "found no LLVM from ${llvm_supported[-1]} to $llvm_newest with headers, opt, llc," \
      "FileCheck and the NVPTX target. Put the llvm-config of one on PATH, or put micromamba," \
      "mamba or conda there to have one installed."
  llvm_config "$llvm_newest" >/dev/null || touch "$missed"
}

need_test_compilers() {
  local major
  for major in "$llvm_newest" "$llvm_older"; do
    llvm_config "$major" clang >/dev/null ||
      llvm_from_apt "$major" "clang-$major" "libclang-common-$major-dev" ||
      say "warning: cannot install LLVM and clang $major, so the tests will not cover them"
  done
  # clang links a CUDA program through a tool that Debian packs apart.
  llvm_config "$llvm_newest" clang >/dev/null || return 0
  llvm_config "$llvm_newest" clang-linker-wrapper >/dev/null ||
    apt_install "clang-tools-$llvm_newest" ||
    say "warning: cannot install clang-linker-wrapper, so a test of CMake with clang will fail"
}

need_fuzzer() {
  local config
  config=$(llvm_config "$llvm_newest" clang) || return 0
  compgen -G "$("$("$config" --bindir)/clang" -print-resource-dir)/lib/*/libclang_rt.fuzzer*" \
    >/dev/null || apt_install "libclang-rt-$llvm_newest-dev" ||
    say "warning: cannot install libFuzzer, so its test will fail"
}

# The version is fixed because each one formats and warns a little differently.
need_clang_linters() {
  local name path
  for name in clang-format clang-tidy; do
    path=$unpacked/usr/lib/llvm-$llvm_newest/bin/$name
    if [[ ! -x $path ]] && { $private || ! have "$name-$llvm_newest"; }; then
      apt_install "$name-$llvm_newest" "libclang-common-$llvm_newest-dev" ||
        die "install $name-$llvm_newest"
    fi
    if [[ -x $path ]]; then link_program "$path" "$name-$llvm_newest"; fi
  done
}
