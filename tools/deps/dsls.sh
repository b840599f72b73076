# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# The kernel languages that the Python package hooks into: their oldest and newest supported
# releases, each set in an environment under build/deps/dsls, at the versions in dsls.txt.

dsls=$deps/dsls

dsl_pins() { sed -n "s/^$1 //p" "$root/tools/deps/dsls.txt"; }

site_packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

# dsl_pip ENVIRONMENT ARGUMENT...
dsl_pip() {
  "$venv/bin/python" -m pip --python "$dsls/$1/bin/python" install --quiet \
    --disable-pip-version-check --no-warn-script-location --root-user-action=ignore "${@:2}"
}

# PyPI's PyTorch brings gigabytes of CUDA libraries that compiling does not need, so conda-forge's
# build for CPUs comes first.
make_torch_environment() {
  local pin version
  pin=$(dsl_pins torch)
  version=$("$venv/bin/python" -c 'import sys; print(*sys.version_info[:2], sep=".")')
  conda=$dsls/shared conda_install "python=$version" "pytorch=${pin#*==}=cpu_generic*" numpy &&
    return
  say "installing $pin"
  rm -rf "$dsls/shared"
  "$venv/bin/python" -m venv --without-pip "$dsls/shared" && dsl_pip shared "$pin" numpy
}

# Its own packages come first, then those of pins.txt, then the shared ones.
make_dsl_environment() {
  "$dsls/shared/bin/python" -m venv --without-pip "$dsls/$1" || return
  { site_packages "$venv" && site_packages "$dsls/shared"; } \
    >"$(site_packages "$dsls/$1")/shared.pth"
}

# The record of an environment's pins is written last, so one that was cut short is made again.
need_dsls() {
  local name pins record stale=false
  pip_install triton
  if ! "$venv/bin/python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    say "warning: the newest Triton needs Python 3.11, so the tests will not cover the hooks"
    return
  fi
  for name in shared oldest newest; do
    record=$(dsl_pins torch && dsl_pins "$name")
    if ! $stale && cmp -s - "$dsls/$name/pins" <<<"$record"; then continue; fi
    rm -rf "${dsls:?}/$name"
    if [[ $name == shared ]]; then
      stale=true
      make_torch_environment || die "cannot install PyTorch, which TileLang needs"
    else
      make_dsl_environment "$name" || die "cannot make the environment $dsls/$name"
    fi
    mapfile -t pins < <(dsl_pins "$name")
    say "installing ${pins[*]}"
    dsl_pip "$name" --no-deps --no-compile --ignore-installed "${pins[@]}" ||
      die "pip could not install ${pins[*]}"
    echo "$record" >"$dsls/$name/pins"
  done
}
