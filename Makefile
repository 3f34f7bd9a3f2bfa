SHELL := bash
.DELETE_ON_ERROR:
.NOTPARALLEL:
export PATH := $(CURDIR)/.tools/rust/bin:$(CURDIR)/.tools/bin:$(PATH)

NEED := @scripts/tools.sh
CLUSTER_TOOLS := etcd kube-apiserver kube-controller-manager kubectl helm
RELEASE_TOOLS := cosign docker-registry git jq oras syft unzip zip
LINTERS := actionlint cargo-clippy rustfmt shellcheck
# Always the whole workspace: with another selection, Cargo builds shared crates a second time.
WORKSPACE := --locked --workspace

# Makes the targets that are piped to it side by side. One build alone leaves a core idle at its end.
TOGETHER := CARGO_TERM_PROGRESS_WHEN=never xargs -n 1 -P 0 $(MAKE) --no-print-directory

# Cargo knows best whether the module is stale. The file changes only when its bytes do.
policy.wasm: FORCE
	$(NEED) cc rust
	scripts/build-wasm.sh owner-references-policy $@

annotated-policy.wasm: FORCE
	$(NEED) cc rust
	@echo policy.wasm replayhost | $(TOGETHER)
	scripts/kwctl.sh annotate --metadata-path metadata.yml --usage-path docs/settings.md --output-path $@ policy.wasm
	@scripts/freshness.sh record

# It stands in for kwctl, unless that is installed.
replayhost:
	$(NEED) cc rust
	@command -v kwctl >/dev/null || cargo build $(WORKSPACE) --bin replayhost

# It takes minutes to build, so scripts/kwctl.sh makes it only when it is to ask a cluster.
devhost:
	$(NEED) cc rust
	cargo build $(WORKSPACE) --bin devhost

demo: annotated-policy.wasm
	$(NEED) jq
	@scripts/demo.sh

npm-package:
	$(NEED) cc rust node npm
	scripts/build-js.sh

PORT ?= 8000
playground: npm-package
	node js/playground/dist/serve.js dist/playground $(PORT)

# These two compile the workspace with Clippy, which lints and builds it in one pass.
ifdef FILTER
test: rust-tests
else
test: export RUSTC_WORKSPACE_WRAPPER := $(CURDIR)/scripts/clippy.sh
test:
	$(NEED) cc rust $(LINTERS) node npm
	@echo source-lints test-tools test-binaries annotated-policy.wasm npm-package | $(TOGETHER)
	@$(MAKE) --no-print-directory test-image
	@echo nextest js-lints e2e-tests page-tests | $(TOGETHER) $(ALREADY_BUILT)
endif

quick: export RUSTC_WORKSPACE_WRAPPER := $(CURDIR)/scripts/clippy.sh
quick: export NEXTEST_PROFILE := quick
quick:
	$(NEED) cc rust $(LINTERS) bats cargo-nextest helm jq kubectl
	@echo test-binaries annotated-policy.wasm source-lints | $(TOGETHER)
	@echo nextest e2e-tests | $(TOGETHER) $(ALREADY_BUILT)

ALREADY_BUILT := --old-file=annotated-policy.wasm --old-file=npm-package

lint: source-lints js-lints
	cargo clippy $(WORKSPACE) --all-targets -- -D warnings

source-lints:
	$(NEED) rust $(LINTERS)
	cargo fmt --all --check
	rustfmt --edition 2024 --check src/policy/rules/*/mod.rs # A macro declares these, so Cargo misses them.
	actionlint .github/workflows/*.yml
	shellcheck --external-sources .ci/run scripts/*.sh e2e.bats

# Building the package also type-checks the TypeScript.
js-lints: npm-package
	npm --prefix js run --silent lint

# FILTER=name selects the tests whose name holds it, and SUITE=cli those of one test binary.
SELECTED := $(WORKSPACE) $(if $(SUITE),--test $(SUITE)) $(FILTER)
rust-tests:
	$(NEED) cc rust cargo-nextest
	@needs=$$(scripts/test-needs.sh $(SELECTED)) && $(MAKE) --no-print-directory $$needs nextest

# A test with a control plane mostly waits, so there are more tests at a time than cores.
# Go's servers take less processor time if they collect garbage less often.
nextest:
	GOGC=300 cargo nextest run --test-threads=$$(($$(getconf _NPROCESSORS_ONLN) + 3)) $(SELECTED)
	$(if $(FILTER)$(SUITE),,cargo test $(WORKSPACE) --doc --quiet)

test-binaries:
	cargo build $(WORKSPACE) --lib --bins --tests

# Unoptimized, and from the dependencies that the tests have built.
test-image:
	@$(MAKE) --no-print-directory image PROFILE=dev

test-tools: cluster-tools release-tools
	$(NEED) bats cargo-nextest $(if $(CHROMIUM),,chromium)

cluster-tools:
	$(NEED) $(CLUSTER_TOOLS) script

release-tools:
	$(NEED) $(RELEASE_TOOLS)

e2e-tests: annotated-policy.wasm
	$(NEED) bats jq
	bats e2e.bats

page-tests: npm-package
	$(NEED) $(if $(CHROMIUM),,chromium)
	npm --prefix js test

# PARTS names some of module, cluster, bursts, heartbeats, deletions, bystanders, audit and lint.
bench: annotated-policy.wasm image
	$(NEED) $(CLUSTER_TOOLS) time
	scripts/build-wasm.sh baselines target/baselines/nothing.wasm
	scripts/build-wasm.sh baselines target/baselines/usual.wasm --features usual
	cargo build --locked --release --package devhost --package ownerrefs --package system-tests
	@$${CARGO_TARGET_DIR:-target}/release/bench $(PARTS)

# Each target runs for FUZZ_SECONDS.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= request settings host_replies manifest
fuzz:
	$(NEED) cc c++ rust cargo-clippy cargo-fuzz
	cargo clippy --locked --package fuzz --features libfuzzer -- -D warnings
	for target in $(FUZZ_TARGETS); do \
	  mkdir -p target/fuzz-corpus/$$target && \
	  cargo fuzz run --fuzz-dir dev/fuzz --features libfuzzer --sanitizer none --debug-assertions \
	    $$target target/fuzz-corpus/$$target dev/fuzz/seeds/$$target -- \
	    -dict=dev/fuzz/words.dict -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=10 || exit; \
	done

# Rewrites the files that follow from the rules, Cargo.toml and metadata.yml.
generate:
	$(NEED) cc rust helm
	cargo build --workspace --bin xtask
	@$${CARGO_TARGET_DIR:-target}/debug/xtask

# Rewrites the offline copy of Kubernetes' default roles from a real API server.
default-rbac:
	$(NEED) cc rust $(CLUSTER_TOOLS)
	UPDATE=1 cargo test $(WORKSPACE) --test real_rbac generated_

push: annotated-policy.wasm
	$(NEED) helm oras $(if $(COSIGN_KEY),cosign)
	@scripts/push.sh

# The image of the Gatekeeper provider and the keeper.
PROFILE ?= release
image:
	$(NEED) cc rust jq oras
	PROFILE=$(PROFILE) scripts/image.sh build

push-image: image
	$(NEED) $(if $(COSIGN_KEY),cosign)
	@scripts/image.sh push

sbom:
	$(NEED) rust syft
	@mkdir -p dist
	scripts/sbom.sh >dist/sbom.spdx.json

clean:
	rm -rf target dist js/*/dist js/package/generated policy.wasm annotated-policy.wasm

.PHONY: FORCE replayhost devhost demo npm-package playground bench fuzz generate default-rbac push image push-image sbom clean
.PHONY: test quick lint source-lints js-lints rust-tests nextest e2e-tests page-tests
.PHONY: test-binaries test-image test-tools cluster-tools release-tools
