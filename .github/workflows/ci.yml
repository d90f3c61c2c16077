name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      # The CPU build of torch, which is far smaller than the default one.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # pip cannot install from a shallow clone
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: .ci/run
      # Too slow for the 20 minutes that .ci/run may take.
      - run: .venv/bin/python -m rlbench check seeds=4 dqn_ablation
