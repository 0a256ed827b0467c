name: Publish the shifts

on:
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:

permissions: {}
concurrency: publish

jobs:
  # Runs releases, so it holds no write token.
  snapshot:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      failed: ${{ steps.claude.outcome == 'failure' || steps.codex.outcome == 'failure' }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo install --locked --path .
      # One product's failure does not hold back the other's news. The last job reports it.
      - id: claude
        continue-on-error: true
        run: |
          agentdiff snapshot 2.1.358.. --out snapshots --notes official --strict
          # Fails if one platform's build of a new release does not open.
          agentdiff snapshot 2.1.339.. --out snapshots --builds
          agentdiff snapshot 2.1.358.. --out snapshots --rates
          agentdiff changelog --history snapshots > snapshots/CHANGELOG.md
      - id: codex
        continue-on-error: true
        run: |
          agentdiff snapshot 0.177.4.. --product codex --out snapshots --strict
          agentdiff snapshot 0.177.4.. --product codex --out snapshots --builds
          agentdiff changelog --product codex --history snapshots > snapshots/codex/CHANGELOG.md
      # What a failed step has left must not be published.
      - if: steps.claude.outcome == 'failure'
        run: git clean --force -- snapshots ':!snapshots/codex' && git checkout -- snapshots ':!snapshots/codex'
      - if: steps.codex.outcome == 'failure'
        run: git clean --force -- snapshots/codex && git checkout -- snapshots/codex
      - run: agentdiff site --history snapshots --out site --url "$SITE"
        env:
          SITE: https://${{ github.repository_owner }}.github.io/${{ github.event.repository.name }}
      - uses: actions/upload-artifact@v7
        with:
          name: snapshots
          path: snapshots
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site

  commit:
    needs: snapshot
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: snapshots
          path: snapshots
      - run: |
          git add snapshots
          git diff --cached --quiet && exit
          git -c user.name="github-actions[bot]" -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit --message "Add the snapshots of new releases"
          git push

  deploy:
    needs: snapshot
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v5

  report:
    needs: snapshot
    if: needs.snapshot.outputs.failed == 'true'
    runs-on: ubuntu-latest
    steps:
      - run: |
          echo "::error::A new release could not be snapshotted; see the job snapshot"
          exit 1
