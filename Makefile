SHELL := bash
.DELETE_ON_ERROR:
.NOTPARALLEL:
export PATH := $(CURDIR)/.tools/rust/bin:$(CURDIR)/.tools/bin:$(PATH)

NEED := @scripts/tools.sh
CLUSTER_TOOLS := etcd kube-apiserver kube-controller-manager kubectl helm
# Always the whole workspace: with another selection, Cargo builds shared crates a second time.
WORKSPACE := --locked --workspace

# Cargo knows best whether the module is stale. The file changes only when its bytes do.
policy.wasm: FORCE
	$(NEED) cc rust
	scripts/build-wasm.sh owner-references-policy $@

# Each of the two builds leaves a core idle at its end, so they run side by side.
annotated-policy.wasm: FORCE
	$(NEED) cc rust
	@echo policy.wasm replayhost | CARGO_TERM_PROGRESS_WHEN=never xargs -n 1 -P 2 $(MAKE) --no-print-directory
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

test: lint e2e-tests page-tests rust-tests

# Building the package also type-checks the TypeScript.
lint: npm-package
	$(NEED) c++ rustfmt cargo-clippy shellcheck actionlint
	cargo fmt --all --check
	rustfmt --edition 2024 --check src/policy/rules/*/mod.rs # A macro declares these, so Cargo misses them.
	cargo clippy $(WORKSPACE) --all-targets -- -D warnings
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir "$${CARGO_TARGET_DIR:-target}" -- -D warnings
	npm --prefix js run --silent lint
	actionlint .github/workflows/*.yml
	shellcheck --external-sources .ci/run scripts/*.sh e2e.bats

# The tests take an unoptimized image, which builds minutes sooner.
rust-tests: PROFILE = dev
# FILTER=name runs only the tests whose name holds it.
rust-tests: annotated-policy.wasm npm-package image
	$(NEED) $(CLUSTER_TOOLS) cosign docker-registry git oras script syft unzip zip
	cargo build $(WORKSPACE) --bins
	cargo test $(WORKSPACE) --no-fail-fast $(FILTER)

e2e-tests: annotated-policy.wasm
	$(NEED) bats jq
	bats e2e.bats

page-tests: npm-package
	$(NEED) $(if $(CHROMIUM),,chromium)
	npm --prefix js test

# PARTS=module, cluster, audit or lint runs one part.
bench: annotated-policy.wasm
	$(NEED) $(CLUSTER_TOOLS) time
	scripts/build-wasm.sh baselines target/baselines/nothing.wasm
	scripts/build-wasm.sh baselines target/baselines/usual.wasm --features usual
	cargo build --locked --release --package devhost --package ownerrefs --package system-tests
	@$${CARGO_TARGET_DIR:-target}/release/bench $(PARTS)

# Each target runs for FUZZ_SECONDS.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= request settings host_replies manifest
fuzz:
	$(NEED) cc c++ rust cargo-fuzz
	for target in $(FUZZ_TARGETS); do \
	  mkdir -p fuzz/corpus/$$target && \
	  cargo fuzz run --sanitizer none --debug-assertions $$target fuzz/corpus/$$target fuzz/seeds/$$target -- \
	    -dict=fuzz/words.dict -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=10 || exit; \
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
	$(NEED) oras $(if $(COSIGN_KEY),cosign)
	@scripts/push.sh

# The Gatekeeper provider's image.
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

.PHONY: FORCE replayhost devhost demo test lint rust-tests e2e-tests page-tests npm-package playground bench fuzz generate default-rbac push image push-image sbom clean
