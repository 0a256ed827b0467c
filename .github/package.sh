#!/usr/bin/env bash
# Builds what a release publishes. Needs dist and, for the second form, cargo-npm.
#   package.sh REPOSITORY TARGET   that target's archive and checksum, in target/distrib
#   package.sh REPOSITORY          the installers and the formula there, and npm's packages in target/npm
set -euo pipefail
cd "$(dirname "$0")/.."

# The installers download from wherever this repository is hosted, which its files do not say.
manifest=$(cat Cargo.toml)
trap 'printf "%s\n" "$manifest" >Cargo.toml' EXIT
printf '%s\n' "${manifest/readme = /repository = \"$1\"$'\n'homepage = \"$1\"$'\n'readme = }" >Cargo.toml
mkdir -p target/distrib

if [ $# = 2 ]; then
  # From these manifests the installers learn the checksums.
  dist build --artifacts=local --target="$2" --output-format=json >target/manifest.json
  mv target/manifest.json "target/distrib/$2-dist-manifest.json"
  exit
fi

targets=()
for built in target/distrib/*-dist-manifest.json; do
  target=$(basename "$built" -dist-manifest.json)
  targets+=("--target=$target")
  folder="target/unpacked/$target/release"
  mkdir -p "$folder"
  case $target in
    *windows*) unzip -qo "target/distrib/agentdiff-$target.zip" -d "$folder" ;;
    *) tar -xzf "target/distrib/agentdiff-$target.tar.gz" -C "$folder" --strip-components=1 ;;
  esac
done
dist build --artifacts=global "${targets[@]}"
cargo npm generate --clean --out-dir=target/npm --target-dir=target/unpacked "${targets[@]}"
