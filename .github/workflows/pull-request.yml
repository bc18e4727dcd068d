name: pull request

on: pull_request

permissions:
  contents: read

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: ci/pull-request
      - uses: actions/upload-artifact@v6
        id: upload
        if: always()
        with:
          name: pull-request
          path: peakgate-out
          overwrite: true
      - run: ci/github-summary peakgate-out "$ARTIFACT"
        if: always()
        env:
          ARTIFACT: ${{ steps.upload.outputs.artifact-url }}
