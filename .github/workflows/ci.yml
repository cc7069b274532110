name: CI

on: [push, pull_request]

env:
  RAVINE_DATA_DIR: ""  # The public data sets are not in the repository, so their tests are skipped.

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        command:
          - examples/demo
          - .ci/run
          - .ci/portability newest
          - .ci/portability blas
          - .ci/portability threads
          - .ci/portability aarch64
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y git ca-certificates
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory '*'
      - run: ${{ matrix.command }}
