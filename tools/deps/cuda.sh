# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# NVIDIA's programs: from an installed toolkit, else from NVIDIA's own Python packages.

cuda_wheels=nvidia/cu13

# setmaxnreg came with CUDA 12.
is_recent_cuda() {
  [[ -x $1 && $("$1" --version 2>/dev/null) =~ release\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 12))
}

is_toolkit() { [[ -e $1/include/cuda_runtime.h ]] && is_recent_cuda "$1/bin/nvcc"; }

installed_toolkit() {
  local nvcc home own
  if $private; then return 1; fi
  nvcc=$(realpath -q "$(type -P nvcc)" || true)
  # The nvcc on PATH may be a script that starts the real one, which knows where it is.
  own=$("$nvcc" --dryrun -E -x cu /dev/null 2>&1 | sed -n 's|^#\$ _HERE_=\(.*\)/bin$|\1|p' || true)
  for home in "${CUDA_HOME-}" "${CUDA_PATH-}" "$own" "${nvcc%/bin/nvcc}" /usr/local/cuda /opt/cuda; do
    if [[ -n $home && $home != "$deps"/* ]] && is_toolkit "$home"; then echo "$home" && return; fi
  done
  return 1
}

cuda_home() {
  local home
  installed_toolkit || { home=$(venv_path "$cuda_wheels") && is_toolkit "$home" && echo "$home"; }
}

# clang's CUDA wrapper includes a header of cuRAND's.
need_nvcc() {
  installed_toolkit >/dev/null ||
    pip_install nvidia-cuda-{nvcc,crt,runtime,cccl} nvidia-nvvm nvidia-curand
}

# installed_cuda_program NAME TOOLKIT
installed_cuda_program() {
  local path
  if $private; then return 1; fi
  while IFS= read -r path; do
    if [[ $path != "$deps"/* ]] && is_recent_cuda "$path"; then echo "$path" && return; fi
  done < <(echo "${2:+$2/bin/$1}" && type -aP "$1")
  return 1
}

need_cuda_programs() {
  local toolkit name path
  toolkit=$(installed_toolkit || true)
  for name in ptxas cuobjdump nvdisasm; do
    if ! path=$(installed_cuda_program "$name" "$toolkit"); then
      pip_install "nvidia-cuda-${name/ptxas/nvcc}"
      path=$(venv_path "$cuda_wheels/bin/$name") || die "NVIDIA's package has no $name"
    fi
    link_program "$path"
  done
}

ptxas_pins() { sed -n 's/^ptxas //p' "$root/tools/deps/pins.txt"; }
pinned_ptxas() { echo "$deps/ptxas/${1#*==}/ptxas"; }

# One environment cannot hold two releases of a package, so each is unpacked on its own.
need_ptxas_versions() {
  local pin path package program
  need_venv
  for pin in $(ptxas_pins); do
    path=$(pinned_ptxas "$pin")
    if [[ -x $path ]]; then continue; fi
    say "installing the ptxas of $pin"
    package=${path%/*}/package
    rm -rf "$package"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps \
      --target "$package" "$pin" || die "pip could not install $pin"
    program=$(find "$package" -type f -name ptxas -print -quit)
    [[ -n $program ]] || die "NVIDIA's package $pin has no ptxas"
    chmod +x "$program"
    mv "$program" "$path"
    rm -rf "$package"
  done
}

# Print the installed ones, separated by semicolons.
ptxas_versions() {
  local pin path paths=
  for pin in $(ptxas_pins); do
    path=$(pinned_ptxas "$pin")
    if [[ -x $path ]]; then paths+=${paths:+;}$path; fi
  done
  echo "$paths"
}
