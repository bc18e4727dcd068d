# Runs only where the repository variable PEAKGATE_GPU_RUNNER has the label of a runner with a GPU.
# A pull request never starts it, since that would run anyone's code on the runner.
name: gpu

on:
  schedule:
    - cron: "47 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: gpu

jobs:
  gate:
    if: vars.PEAKGATE_GPU_RUNNER != ''
    runs-on: ${{ vars.PEAKGATE_GPU_RUNNER }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: ci/gpu --out peakgate-out
      - uses: actions/upload-artifact@v6
        id: upload
        if: always()
        with:
          name: gpu
          path: peakgate-out
          overwrite: true
      - run: ci/github-summary peakgate-out "$ARTIFACT"
        if: always()
        env:
          ARTIFACT: ${{ steps.upload.outputs.artifact-url }}
