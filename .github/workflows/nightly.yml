name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      # History is ordered by ancestry. The read-only token stays, to fetch the history's branch.
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - run: ci/nightly --store peakgate-out/store --branch peakgate-history --no-push
      - run: ci/virtual-gpu --nightly --out peakgate-out/virtual-gpu --store peakgate-out/store
        if: "!cancelled()"
      - uses: actions/upload-artifact@v6
        id: upload
        if: always()
        with:
          name: nightly
          path: peakgate-out
          overwrite: true
      - run: ci/github-summary peakgate-out "$ARTIFACT"
        if: always()
        env:
          ARTIFACT: ${{ steps.upload.outputs.artifact-url }}
      - run: ci/github-summary peakgate-out/virtual-gpu "$ARTIFACT"
        if: always()
        env:
          ARTIFACT: ${{ steps.upload.outputs.artifact-url }}

  # The only job that may write. It builds and measures nothing, and keeps red nights too.
  keep-history:
    needs: gate
    if: >-
      !cancelled() &&
      (github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch)
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: nightly
          path: peakgate-out
      - run: ci/history-branch push peakgate-history peakgate-out/store

  lightning:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: ci/lightning --out peakgate-out
      - uses: actions/upload-artifact@v6
        id: upload
        if: always()
        with:
          name: lightning
          path: peakgate-out
          overwrite: true
      - run: ci/github-summary peakgate-out "$ARTIFACT"
        if: always()
        env:
          ARTIFACT: ${{ steps.upload.outputs.artifact-url }}

  newest-python:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: ci/newest-python

  models:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: ci/models --out peakgate-out
      - uses: actions/upload-artifact@v6
        id: upload
        if: always()
        with:
          name: models
          path: peakgate-out
          overwrite: true
      - run: ci/github-summary peakgate-out "$ARTIFACT"
        if: always()
        env:
          ARTIFACT: ${{ steps.upload.outputs.artifact-url }}

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: ci/package --all
      - run: ci/wheel

  trust:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        script: [soak, fuzz]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v5
        if: matrix.script == 'fuzz'
        with:
          path: build/fuzz-corpus
          key: fuzz-corpus-${{ github.run_id }}
          restore-keys: fuzz-corpus-
      - run: ci/"$SCRIPT"
        env:
          SCRIPT: ${{ matrix.script }}
      - uses: actions/upload-artifact@v6
        if: failure()
        with:
          name: ${{ matrix.script }}
          path: |
            peakgate-out
            build/fuzz/*.log
            build/fuzz/findings
          overwrite: true
