# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# Debian packages: installed as root, and otherwise unpacked under build/deps.

unpacked=$deps/root
apt_state=$deps/apt
apt_updated=false

apt_is_system_wide() { ((EUID == 0)) && ! $private; }

# apt_run apt-get|apt-cache ARGUMENT...
apt_run() {
  if apt_is_system_wide; then
    DEBIAN_FRONTEND=noninteractive "$@"
  else
    "$1" -c "$apt_state/apt.conf" "${@:2}"
  fi
}

# The machine's sources and list of installed packages, with an index and a cache of our own.
# Its hooks are cleared because they write to system directories.
apt_make_private_state() {
  mkdir -p "$apt_state/lists/partial" "$apt_state/archives/partial"
  cat >"$apt_state/apt.conf" <<EOF
Dir::State::lists "$apt_state/lists";
Dir::Cache "$apt_state";
Debug::NoLocking "true";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
EOF
}

apt_update() {
  if $apt_updated; then return 0; fi
  apt_is_system_wide || apt_make_private_state
  # One broken source should not hide the others.
  apt_run apt-get -qq update || say "warning: apt-get update failed"
  apt_updated=true
}

# A package's links lead to its own files, now under $unpacked, or to those of a package that the
# machine already has.
apt_mend_links() {
  local link target
  while IFS= read -r -d '' link; do
    target=$(readlink "$link")
    if [[ $target == /* && -e $unpacked$target ]]; then
      ln -sfn "$unpacked$target" "$link"
    elif [[ ! -e $link ]]; then
      target=$(realpath -m "$link")
      target=${target#"$unpacked"}
      if [[ -e $target ]]; then ln -sfn "$target" "$link"; fi
    fi
  done < <(find "$unpacked" -type l -print0)
}

# The named packages are fetched even if installed, so that an LLVM is whole under one prefix.
apt_unpack() {
  local package
  apt_run apt-get -qq install --download-only --reinstall --no-install-recommends "$@" || return
  for package in "$apt_state"/archives/*.deb; do
    dpkg-deb --extract "$package" "$unpacked" || return
    rm "$package"
  done
  apt_mend_links
  use_search_paths
}

# Fails where there is no apt, or it lacks one of the packages.
apt_install() {
  have apt-get || return
  apt_update
  apt_run apt-get -qq install --simulate --no-install-recommends "$@" &>/dev/null || return
  say "installing $*"
  if apt_is_system_wide; then
    apt_run apt-get -qq install --no-install-recommends "$@"
  else
    apt_unpack "$@"
  fi
}
