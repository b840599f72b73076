#!/usr/bin/env bash
# assembles.sh FILE: prints what each ptxas from 12.9 on says of it, as "12.9: C7512 620 B spilled".
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
target=$(awk '$1 == ".target" { print $2; exit }' "$1")
IFS=';' read -ra assemblers <<<"${REGPOOL_PTXAS_VERSIONS:?use test/run, which sets it}"
for ptxas in "${assemblers[@]}"; do
  release=$("$ptxas" --version | sed -En 's/.*release ([0-9]+\.[0-9]+).*/\1/p')
  printf '12.9\n%s\n' "$release" | sort -CV || continue
  # A compiler names the newest PTX that it knows, whatever the kernel needs.
  sed -E 's/^\.version (9|[1-9][0-9])\..*/.version 8.8/' "$1" >"$scratch/kernel.ptx"
  log=$("$ptxas" -v "-arch=$target" "$scratch/kernel.ptx" -o "$scratch/kernel.cubin" 2>&1) || true
  said=$(sed -En 's/.*\((C[0-9]{4})\).*/\1/p; s/.* ([0-9]+) bytes spill stores.*/\1 B spilled/p' <<<"$log")
  echo "$release: $(uniq <<<"${said:-$log}" | paste -sd ' ')"
done
