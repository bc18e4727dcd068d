# Records the baselines on a CI runner, and opens a pull request with the difference.
name: refresh baselines

on: workflow_dispatch

permissions:
  contents: read

jobs:
  record:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: ci/virtual-gpu --update --out peakgate-out/virtual-gpu
      - run: ci/refresh-baselines # Its patch has those too.
      - uses: actions/upload-artifact@v6
        id: upload
        if: always()
        with:
          name: baselines
          path: peakgate-out
          overwrite: true
      - run: ci/github-summary peakgate-out "$ARTIFACT"
        if: always()
        env:
          ARTIFACT: ${{ steps.upload.outputs.artifact-url }}

  # The only job that may write. It builds and measures nothing.
  propose:
    needs: record
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: baselines
          path: peakgate-out
      - run: ci/propose-baselines peakgate-out "$GITHUB_REF_NAME" "baselines-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
        env:
          GH_TOKEN: ${{ github.token }}
