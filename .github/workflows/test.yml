name: Test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:
    inputs:
      full:
        description: Run the generated tests at their full size
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchain
      - name: Install the registry
        run: sudo apt-get update && sudo apt-get install --yes docker-registry
      - run: .ci/run
        env:
          CHROMIUM: /usr/bin/google-chrome
          FULL: ${{ inputs.full && '1' || '' }}
