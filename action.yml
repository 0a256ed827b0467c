name: agentdiff
description: Review a pull request that moves the pinned release of Claude Code or Codex, diff two releases, or check claims
branding: { icon: git-commit, color: blue }

inputs:
  from:
    description: The release to diff from. With neither this nor `files`, the pins of the pull request are compared.
  to:
    description: The release to compare with, or to check the claims against; for claims about both products, one a line
    default: latest
  keys:
    description: The facts to compare, one a line; a key may hold *. By default all.
  account:
    description: An account, several with commas between, or all. By default those of the policy or of the runner.
  product:
    description: claude or codex, for releases that do not name theirs. By default claude.
  files:
    description: Documents or folders with claims, one a line
  fail:
    description: Whether status 1 (changed or broken) and 3 (not established) fail the step. An error always does.
    default: "true"
  comment:
    description: Whether to keep a comment on a pull request that moves a pin
    default: "true"
  token:
    description: For that comment
    default: ${{ github.token }}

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
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/.github/install.sh"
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
        COMMENT: ${{ inputs.comment }}
        TOKEN: ${{ inputs.token }}
        BASE: ${{ github.event.merge_group.base_sha }}
      run: bash "$GITHUB_ACTION_PATH/.github/action.sh"
