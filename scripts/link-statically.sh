#!/usr/bin/env bash
# A RUSTC_WORKSPACE_WRAPPER that links programs statically. RUSTFLAGS would rebuild every dependency.
exec "$@" ${CARGO_BIN_NAME:+-C target-feature=+crt-static -C strip=symbols}
