# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# The programs with which the tests use an installed regpool.

# need_program PROGRAM DEBIAN_PACKAGE CONDA_PACKAGE [PROGRAM_IN_PACKAGE]
need_program() {
  local path
  if have "$1"; then return 0; fi
  apt_install "$2" || conda_install "$3" || die "install $1 (on Debian: $2)"
  for path in {"$unpacked/usr","$conda"}/bin/"${4:-$1}"; do
    if [[ -x $path ]]; then link_program "$path" "$1"; fi
  done
}

need_packaging() {
  need_program ninja ninja-build ninja
  need_program pkg-config pkgconf pkgconf pkgconf
  need_program mandoc mandoc mandoc
}
