name: Release

# A tag publishes. A run by hand only builds and tests, and keeps the files.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: pipx run build --sdist
      - run: pipx run twine check --strict dist/*
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test -f "dist/fastal-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: dist-sdist
          path: dist/*.tar.gz

  wheels:
    name: Wheel on ${{ matrix.os }}
    needs: sdist
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v6
        with:
          name: dist-sdist
      - name: Install OpenMP, which the tests' LightGBM and XGBoost need
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: python -m pip install cibuildwheel==4.4.0
      - name: Build from the sdist, which proves it whole
        shell: bash
        run: python -m cibuildwheel --output-dir wheelhouse fastal-*.tar.gz
      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.os }}
          path: wheelhouse/*.whl

  publish:
    if: github.event_name == 'push'
    needs: wheels
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
