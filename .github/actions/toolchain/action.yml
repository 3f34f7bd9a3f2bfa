name: Toolchain
description: Rust in the version that releases are built with, and micromamba for the other tools

runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
    - shell: bash
      run: |
        rustup default "$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)"
        rustup component add clippy rustfmt
