name: Binaries

on:
  workflow_call:
  # To try the builds before tagging a release.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {platform: linux_amd64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {platform: linux_arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {platform: darwin_amd64, runner: macos-15-intel, target: x86_64-apple-darwin}
          - {platform: darwin_arm64, runner: macos-15, target: aarch64-apple-darwin}
          - {platform: windows_amd64, runner: windows-2025, target: x86_64-pc-windows-msvc}
          - {platform: windows_arm64, runner: windows-11-arm, target: aarch64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      CARGO_BUILD_TARGET: ${{ matrix.target }}
      CARGO_PROFILE_RELEASE_STRIP: symbols
    steps:
      - name: Keep the line endings of the repository
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - name: Read the version of Rust that releases are built with
        id: rust
        run: sed -n 's/^rust-version = "\(.*\)"/version=\1.0/p' Cargo.toml >>"$GITHUB_OUTPUT"
      # Not every runner has rustup, and this action installs it.
      - uses: dtolnay/rust-toolchain@v1
        with:
          toolchain: ${{ steps.rust.outputs.version }}
          targets: ${{ matrix.target }}
      - name: Link with musl, so that the binaries run on any distribution
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo "TARGET_CC=musl-gcc" >>"$GITHUB_ENV"
      - name: Link the C runtime in, and take as much stack as on Linux
        if: runner.os == 'Windows'
        run: echo "RUSTFLAGS=-C target-feature=+crt-static -C link-arg=-STACK:8388608" >>"$GITHUB_ENV"
      - name: Build
        run: cargo install --locked --no-track --path crates/ownerrefs --root installed
      - name: Run what was built
        run: |
          installed/bin/ownerrefs --version
          installed/bin/kubectl-ownerrefs lint crates/ownerrefs/tests/cli/kubebuilder.yaml
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: installed/bin/
          if-no-files-found: error

  package:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: "*_*"
          path: dist/binaries
      - run: scripts/package-cli.sh dist/binaries dist/cli "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v4
        with:
          name: cli
          path: dist/cli/
          if-no-files-found: error
