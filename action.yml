name: agentdiff
description: Diff two releases of Claude Code or Codex, or check the claims in your documents against one
branding: { icon: git-commit, color: blue }

inputs:
  from:
    description: The release that you have. Give this or `files`.
  to:
    description: The release to compare with, or to check the claims against; for claims about both products, one a line
    default: latest
  keys:
    description: The facts to compare, one a line; a key may hold *. By default all.
  account:
    description: An account, several with commas between, or all. By default that of the runner, which is usually api.
  product:
    description: claude or codex, for releases that do not name theirs. By default claude.
  files:
    description: Documents or folders with claims, one a line
  fail:
    description: Whether status 1 (changed or broken) and 3 (not established) fail the step. An error always does.
    default: "true"

outputs:
  status:
    description: 0 fine, 1 changed or broken, 2 error, 3 could not be established
    value: ${{ steps.run.outputs.status }}
  changed:
    description: Whether a fact changed or a claim is broken
    value: ${{ steps.run.outputs.changed }}
  report:
    description: The path of the report as JSON
    value: ${{ steps.run.outputs.report }}

runs:
  using: composite
  steps:
    - name: Install agentdiff
      shell: bash
      run: |
        command -v agentdiff >/dev/null && exit
        cargo install --locked --quiet --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/agentdiff"
        echo "$RUNNER_TEMP/agentdiff/bin" >> "$GITHUB_PATH"
    - id: run
      shell: bash
      env:
        FROM: ${{ inputs.from }}
        TO: ${{ inputs.to }}
        KEYS: ${{ inputs.keys }}
        ACCOUNT: ${{ inputs.account }}
        PRODUCT: ${{ inputs.product }}
        FILES: ${{ inputs.files }}
        FAIL: ${{ inputs.fail }}
      run: bash "$GITHUB_ACTION_PATH/.github/action.sh"
