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
          - .ci/portability oldest
          - .ci/portability blas
          - .ci/portability threads
          - .ci/portability aarch64
    runs-on: ubuntu-latest
    container: gcc:16
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: cmake=4.4
          init-shell: none
      - run: echo "$MAMBA_ROOT_PREFIX/envs/tools/bin" >>"$GITHUB_PATH"
      - run: git config --global --add safe.directory '*'
      - run: ${{ matrix.command }}
