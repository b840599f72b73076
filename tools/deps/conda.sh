# shellcheck shell=bash disable=SC2154 # tools/setup sets the variables.
# conda-forge packages under build/deps, for machines whose apt cannot supply them.

conda=$deps/conda

# Fails where there is no conda client, or it cannot install the packages.
conda_install() {
  local client verb=create
  if [[ -d $conda/conda-meta ]]; then verb=install; fi
  for client in micromamba mamba conda; do
    have "$client" || continue
    say "installing $* from conda-forge"
    "$client" "$verb" --yes --quiet --prefix "$conda" --override-channels -c conda-forge "$@" ||
      return
    use_search_paths
    return
  done
  return 1
}
