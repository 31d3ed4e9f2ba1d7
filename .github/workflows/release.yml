# Builds and tries the packages for each system, and keeps them as the run's artifacts. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup default 1.95.0
      - run: pip install --requirement packaging/requirements.txt
      - run: packaging/build.py
      - run: packaging/try target/packages
      - uses: actions/upload-artifact@v5
        with:
          name: goalpost-${{ runner.os }}-${{ runner.arch }}
          path: target/packages
          if-no-files-found: error
