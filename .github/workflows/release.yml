name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x64 }
          - { os: ubuntu-22.04-arm, name: linux-arm64 }
          - { os: macos-latest, name: darwin-arm64 }
          - { os: windows-latest, name: win32-x64, suffix: .exe }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: cargo test --locked
      - run: cargo build --locked --release
      - shell: bash
        env:
          NAME: agentdiff-${{ matrix.name }}
          PROGRAM: target/release/agentdiff${{ matrix.suffix }}
        run: |
          mkdir -p "$NAME/completions"
          cp "$PROGRAM" README.md CHANGELOG.md LICENSE "$NAME"
          "$PROGRAM" man --out "$NAME/man"
          for shell in bash zsh fish powershell; do "$PROGRAM" completions "$shell" > "$NAME/completions/agentdiff.$shell"; done
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz SHA256SUMS
