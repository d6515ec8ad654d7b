name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - run: apt-get update -qq && apt-get install -y -qq ca-certificates git make
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # some checks build the last release
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  library:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: cmake -S . -B build && cmake --build build --config Release
      - run: cmake -S tests/adoption -B user "-DFROM_FOLDER=${{ github.workspace }}"
      - run: cmake --build user --config Release && ctest --test-dir user -C Release --no-tests=error
