# A tag such as v0.2.0 builds what `make wheels` does, and tests it. The files are the run's artifact `dist`.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        wheel: [cpu, cuda12, cuda13]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - run: make wheels WHEELS=${{ matrix.wheel }}
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.wheel }}
          path: ${{ matrix.wheel == 'cpu' && 'dist/*' || 'dist/*.whl' }}

  check:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Make room for PyTorch
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: make check-wheels
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/*
