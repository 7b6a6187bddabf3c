# For a tag such as v0.1.0, this drafts a release with the wheels, the sdist, the conda package and the API references.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Check that the tag is the version
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - name: Build the wheels
        run: for version in 3.10 3.11 3.12; do PYTHON_VERSION=$version scripts/build_wheel.sh; done
      - name: Try the newest wheel in a root with glibc 2.28
        run: sudo --preserve-env env "PATH=$PATH" "DLFEED_WHEEL=$(realpath dist/*abi3*.whl)" scripts/test_installs.sh wheel-root
      - name: Build the sdist
        run: pipx run build --sdist
      - name: Build the conda package
        run: scripts/build_conda_package.sh "$RUNNER_TEMP/conda" && cp "$RUNNER_TEMP"/conda/linux-64/*.conda dist
      - name: Build the references
        run: |
          python3 -m venv build/venv && build/venv/bin/pip install "$(echo dist/*abi3*.whl)[torch]"
          scripts/build_reference.sh && tar -czf dist/reference.tar.gz -C build reference
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
