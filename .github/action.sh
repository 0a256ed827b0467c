#!/usr/bin/env bash
# The body of action.yml. Its inputs arrive as variables, and are only ever passed as whole arguments.
set -uo pipefail

fail() {
  echo "::error title=agentdiff::$1"
  exit 2
}

# A checkout usually holds one commit, and may have kept no credentials.
deepen_to_base() {
  git merge-base "$BASE" "$GITHUB_SHA" >/dev/null 2>&1 && return
  # shellcheck disable=SC2016
  local helper='!f() { echo username=x-access-token; echo "password=$TOKEN"; }; f'
  git -c "credential.$GITHUB_SERVER_URL.helper=$helper" fetch --quiet --no-tags --depth="$1" -- origin "$GITHUB_SHA"
}

arguments=()
on_summary=()
[ -z "${ACCOUNT:-}" ] || arguments+=("--account=$ACCOUNT")
[ -z "${PRODUCT:-}" ] || arguments+=("--product=$PRODUCT")
keys=()
while read -r key; do [ -z "$key" ] || keys+=("--key=$key"); done <<<"$KEYS"

if [ -n "$FILES" ] && [ -n "$FROM" ]; then
  fail "Give 'from' or 'files', not both"
elif [ -n "$FILES" ]; then
  command=check
  while read -r release; do [ -z "$release" ] || arguments+=("--release=$release"); done <<<"$TO"
  arguments+=(--)
  while read -r file; do [ -z "$file" ] || arguments+=("$file"); done <<<"$FILES"
elif [ -n "$FROM" ]; then
  command="diff"
  arguments+=(--exit-code ${keys[@]+"${keys[@]}"} -- "$FROM" "$TO")
else
  command=bump
  git rev-parse --git-dir >/dev/null 2>&1 || fail "Put actions/checkout before this step"
  case $GITHUB_EVENT_NAME in
    pull_request)
      # The event's commit merges the request into the base, which is its first parent.
      BASE=$GITHUB_SHA^
      deepen_to_base 2
      [ "$COMMENT" = false ] || on_summary=(--comment)
      ;;
    merge_group) deepen_to_base 1000 ;;
    *) fail "Without 'from' or 'files', run this on pull_request or merge_group" ;;
  esac
  [ -z "$KEYS" ] || arguments+=(--exit-code "${keys[@]}")
  arguments+=(-- "$BASE" "$GITHUB_SHA")
fi

report=$(mktemp "$RUNNER_TEMP/agentdiff-XXXXXX")
TOKEN='' agentdiff "$command" --format json "${arguments[@]}" >"$report"
status=$?
GITHUB_TOKEN=${TOKEN:-} agentdiff "$command" --format markdown ${on_summary[@]+"${on_summary[@]}"} "${arguments[@]}" >>"$GITHUB_STEP_SUMMARY"
[ $? != 2 ] || status=2
if [ "$command" = check ]; then
  agentdiff check --format github "${arguments[@]}"
elif [ "$status" = 1 ]; then
  echo "::warning title=agentdiff::A default changed or a claim is broken; see the job summary"
elif [ "$status" = 3 ]; then
  echo "::warning title=agentdiff::Not everything could be established; see the job summary"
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
