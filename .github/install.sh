#!/usr/bin/env bash
# Puts agentdiff on a job's PATH: the prebuilt program of this version, or else one built from this source.
set -euo pipefail
command -v agentdiff >/dev/null && exit

# The job's own folder may ask for another Rust.
cd "$(dirname "$0")/.."
folder=$RUNNER_TEMP/agentdiff
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$version
mkdir -p "$folder"
if curl --fail --silent --location --retry 3 --output "$folder/install.sh" "$release/agentdiff-installer.sh"; then
  AGENTDIFF_DOWNLOAD_URL=$release AGENTDIFF_UNMANAGED_INSTALL=$folder/bin sh "$folder/install.sh" --quiet
else
  echo "::notice title=agentdiff::Version $version is not prebuilt, so it is built here; name a released tag to save minutes"
  cargo install --locked --quiet --path . --root "$folder"
fi
echo "$folder/bin" >>"$GITHUB_PATH"
