# Makes a GitHub release with both wheels, from a tag such as v1.2.3, if the tests pass.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  tests:
    uses: ./.github/workflows/tests.yml

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Build both wheels
        run: |
          python -m pip install uv
          uv build --wheel --out-dir dist .
          uv build --wheel --out-dir dist core
      # The wheels' names hold the package's version, so a tag that differs from it fails here.
      - name: Install each wheel, and use it outside the checkout
        run: |
          version="${GITHUB_REF_NAME#v}"
          for name in p13env_core p13env; do
            uv venv "$RUNNER_TEMP/$name"
            uv pip install --python "$RUNNER_TEMP/$name" --torch-backend cpu \
              "dist/$name-$version-py3-none-any.whl"
          done
          cd "$RUNNER_TEMP"
          p13env_core/bin/p13 evaluate greedy careful --games 100 --out light-report
          p13env/bin/p13 train --steps 10000 --out run
          p13env/bin/p13 evaluate run best --games 100 --out report
      - uses: actions/upload-artifact@v7
        with:
          name: wheels
          path: dist/*.whl

  release:
    needs: [tests, build]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v8
        with:
          name: wheels
          path: dist
      - name: Take the release's notes from the changelog
        run: |
          awk -v version="${GITHUB_REF_NAME#v}" \
            '/^## / { is_wanted = ($2 == version); next } is_wanted' CHANGELOG.md > notes.md
          test -s notes.md
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/*.whl --verify-tag --notes-file notes.md
