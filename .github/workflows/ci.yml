name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      # It fetches a Python that has no GIL.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
