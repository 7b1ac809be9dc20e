name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/huggingface
            ~/.cache/uv
          key: ci-${{ hashFiles('constraints.txt', 'conf/**') }}
          restore-keys: ci-
      - run: .ci/run
