name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    name: Linux, Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install the CPU build of torch
        run: |
          make .venv/bin/uv
          .venv/bin/uv pip install --torch-backend cpu -c constraints.txt torch
      - name: Lint, check the types, build the docs and test
        run: .ci/run

  other-systems:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.14"]
        include:
          - os: macos-latest
            tests: tests
          # Some of the tests of training need POSIX signals. The next job has the agents' others.
          - os: windows-latest
            tests: tests/env
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install
        run: |
          python -m pip install uv
          uv pip install --system --compile-bytecode -c constraints.txt -e ".[test]"
      - name: Train and evaluate, which also compiles the game, the solver and the network
        run: |
          python train.py --steps 10000 --out runs/first
          python evaluate.py greedy runs/first --games 100 --out report
      # With CI set, the tests that need Chromium or LaTeX fail where they would otherwise skip.
      - name: Test
        run: |
          unset CI
          pytest -n 2 --dist worksteal ${{ matrix.tests }}

  light-install:
    name: The light install on Windows
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: python -m pip install ./core hypothesis pygame-ce pytest pytest-xdist setuptools
      - name: Test
        run: pytest -n 2 --dist worksteal
