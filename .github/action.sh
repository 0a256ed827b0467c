#!/usr/bin/env bash
# The body of action.yml. Its inputs arrive as variables, and are only ever passed as whole arguments.
set -uo pipefail

if [ -n "$FILES" ] && [ -z "$FROM" ]; then
  command=check
  arguments=()
  while read -r release; do [ -z "$release" ] || arguments+=("--release=$release"); done <<<"$TO"
  arguments+=(--)
  while read -r file; do [ -z "$file" ] || arguments+=("$file"); done <<<"$FILES"
elif [ -n "$FROM" ] && [ -z "$FILES" ]; then
  command="diff"
  arguments=(--exit-code)
  while read -r key; do [ -z "$key" ] || arguments+=("--key=$key"); done <<<"$KEYS"
  arguments+=(-- "$FROM" "$TO")
else
  echo "::error title=agentdiff::Give either 'from' or 'files'"
  exit 2
fi
[ -z "${ACCOUNT:-}" ] || arguments=("--account=$ACCOUNT" "${arguments[@]}")
[ -z "${PRODUCT:-}" ] || arguments=("--product=$PRODUCT" "${arguments[@]}")

report=$(mktemp "$RUNNER_TEMP/agentdiff-XXXXXX")
agentdiff "$command" --format json "${arguments[@]}" >"$report"
status=$?
agentdiff "$command" --format markdown "${arguments[@]}" >>"$GITHUB_STEP_SUMMARY"
if [ "$command" = check ]; then
  agentdiff check --format github "${arguments[@]}"
elif [ "$status" = 1 ]; then
  echo "::warning title=agentdiff::Defaults changed; see the job summary"
elif [ "$status" = 3 ]; then
  echo "::warning title=agentdiff::Not everything could be compared; see the job summary"
fi
{
  echo "status=$status"
  echo "changed=$([ "$status" = 1 ] && echo true || echo false)"
  echo "report=$report"
} >>"$GITHUB_OUTPUT"

if [ "$FAIL" = false ] && { [ "$status" = 1 ] || [ "$status" = 3 ]; }; then
  exit 0
fi
exit "$status"
