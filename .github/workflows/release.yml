name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml
    with:
      full: true

  binaries:
    uses: ./.github/workflows/binaries.yml

  release:
    needs: [test, binaries]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write # keyless signing
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/toolchain
      - name: Check the tag against the version
        run: |
          grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Build
        run: |
          make annotated-policy.wasm sbom npm-package image
          scripts/tools.sh oras cosign
          echo "$PWD/.tools/bin" >>"$GITHUB_PATH"
      - uses: actions/download-artifact@v4
        with:
          name: cli
          path: dist/cli
      - name: Log in to the registry of metadata.yml
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
          GITHUB_TOKEN: ${{ github.token }}
        run: scripts/registry-login.sh
      - name: Push and sign the module and the chart
        run: |
          reference=$(make --silent push COSIGN_KEY=keyless)
          echo "REFERENCE=$reference" >>"$GITHUB_ENV"
      - name: Push and sign the Gatekeeper provider's image
        run: |
          image=$(COSIGN_KEY=keyless scripts/image.sh push)
          echo "IMAGE=$image" >>"$GITHUB_ENV"
      - name: Attach the SBOM
        run: cosign attest --yes --type spdxjson --predicate dist/sbom.spdx.json "$REFERENCE"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes \
            --notes "Module: \`registry://$REFERENCE\`. Chart: \`oci://${REFERENCE%@*}-chart\`. Gatekeeper provider: \`$IMAGE\`." \
            annotated-policy.wasm dist/sbom.spdx.json dist/*.tgz dist/cli/*
