# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# NVRTC, with which a test compiles the device header.

need_nvrtc() {
  local toolkit
  if toolkit=$(installed_toolkit) && compgen -G "$toolkit/lib*/libnvrtc.so.*" >/dev/null; then
    return 0
  fi
  pip_install nvidia-cuda-nvrtc
}
