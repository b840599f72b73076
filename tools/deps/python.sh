# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# Python packages, in a virtual environment under build/deps, at the versions in pins.txt.

venv=$deps/venv

# Print the path of a file among the installed packages.
venv_path() {
  local path
  for path in "$venv"/lib/python3*/site-packages/"$1"; do
    if [[ -e $path ]]; then echo "$path" && return; fi
  done
  return 1
}

# Debian's Python cannot put pip in an environment unless python3-venv is installed.
make_venv_from_wheel() {
  local wheel
  python3 -m venv --clear --without-pip "$venv" && apt_install python3-pip-whl || return
  for wheel in {"$unpacked",}/usr/share/python-wheels/pip-*.whl; do
    if [[ -e $wheel ]]; then
      "$venv/bin/python" "$wheel/pip" install --quiet --no-index "$wheel"
      return
    fi
  done
  return 1
}

need_venv() {
  if [[ -x $venv/bin/pip && -x $venv/bin/python ]]; then return 0; fi
  # A half-made environment is first on PATH, and would supply python3.
  rm -rf "$venv"
  hash -r
  if ! have python3 && apt_is_system_wide; then apt_install python3 python3-venv || true; fi
  have python3 || die "install Python 3.10 or later"
  python3 -m venv "$venv" &>/dev/null || make_venv_from_wheel ||
    die "cannot make a Python virtual environment (on Debian, install python3-venv)"
}

# Dependencies are not followed: callers name the ones that are needed, so all are pinned, and
# CUTLASS's headers come without its Python stack.
pip_install() {
  local name pin missing=()
  need_venv
  for name; do
    pin=$(grep "^$name==" "$root/tools/deps/pins.txt") || die "$name is not in pins.txt"
    venv_path "${name//-/_}-${pin#*==}.dist-info" >/dev/null || missing+=("$pin")
  done
  if ((${#missing[@]} == 0)); then return 0; fi
  say "installing ${missing[*]}"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps "${missing[@]}" ||
    die "pip could not install ${missing[*]}"
}
