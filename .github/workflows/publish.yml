name: Publish the shifts

on:
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:

permissions: {}
concurrency: publish

jobs:
  # Runs Claude Code releases, so it holds no write token.
  snapshot:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: cargo install --locked --path .
      - run: agentdiff snapshot .. --out snapshots --notes official --strict
      # Fails if one platform's build of a new release does not open.
      - run: agentdiff snapshot 2.1.339.. --out snapshots --builds
      - run: agentdiff changelog --history snapshots > snapshots/CHANGELOG.md
      - run: agentdiff site --history snapshots --out site --url "$SITE"
        env:
          SITE: https://${{ github.repository_owner }}.github.io/${{ github.event.repository.name }}
      - uses: actions/upload-artifact@v4
        with:
          name: snapshots
          path: snapshots
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  commit:
    needs: snapshot
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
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
      - uses: actions/deploy-pages@v4
