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
    timeout-minutes: 60
    steps:
      - run: apt-get update -qq && apt-get install -y -qq binutils ca-certificates git make
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # some checks build the last release
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: GCC 16 and CMake 4.4, on Debian's libraries
        run: |
          micromamba create -y -p /opt/gcc -c conda-forge gcc=16 gxx=16
          micromamba create -y -p /opt/cmake -c conda-forge cmake=4.4
          ln -s /opt/cmake/bin/cmake /opt/cmake/bin/ctest /opt/cmake/bin/cpack /usr/local/bin
          for tool in cc gcc c++ g++; do
            printf '#!/bin/sh\nexec /opt/gcc/bin/%s --sysroot=/ "$@"\n' "$tool" >"/usr/local/bin/$tool"
            chmod +x "/usr/local/bin/$tool"
          done
      - run: .ci/run

  library:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: macos-latest, compiler: clang, packages: clang=22}
          - {os: windows-latest, compiler: gcc, packages: gcc=16}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    defaults:
      run:
        shell: bash -el {0}
    env:
      CMAKE_GENERATOR: Ninja
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
        with:
          environment-name: tools
          create-args: ${{ matrix.packages }} cmake=4.4 ninja
      - run: cmake -S . -B build -DCMAKE_C_COMPILER=${{ matrix.compiler }} && cmake --build build
      - run: cmake -S tests/adoption -B user -DCMAKE_C_COMPILER=${{ matrix.compiler }} "-DFROM_FOLDER=$GITHUB_WORKSPACE"
      - run: cmake --build user && ctest --test-dir user --no-tests=error
