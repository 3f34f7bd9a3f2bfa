#!/usr/bin/env bash
# A RUSTC_WORKSPACE_WRAPPER that lints each crate while it compiles it. A separate `cargo clippy`
# would go through every dependency a second time, which takes minutes.
exec clippy-driver "$@" -D warnings
