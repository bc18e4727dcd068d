// The files that `init` writes. An installed peakgate has no source tree to read them from.
#pragma once

#include <string_view>

namespace peakgate {

inline constexpr std::string_view kSuiteIntroduction =
    R"toml(# What `peakgate check` gates. `peakgate update` records the baselines in baselines/, beside this
# file; commit them with it. An option on the command line wins over what is written here.
format = 1

# A figure may exceed its baseline by the larger of `share` and `floor`. These are the defaults.
[tolerances]
# cpu = { share = "1%" }                        # tensors on the host
# cuda = { share = "1%" }                       # tensors on a GPU
# reserved = { share = "5%", floor = "20 MiB" } # what CUDA's caching allocator holds
# heap = { share = "5%" }                       # all other live allocations
# rss = { share = "10%", floor = "24 MiB" }     # resident memory
# private = { share = "10%", floor = "24 MiB" } # pages that one process alone holds

# One table for each program. A short run will do: three epochs of ten steps or more show a leak.
)toml";

/// What follows a command's heading and its `command`.
inline constexpr std::string_view kCommandKeys =
    R"toml(# Peaks can depend on the thread count, so pin it for baselines that hold on other machines.
environment = { OMP_NUM_THREADS = "1" }
# folder = "."                      # where it runs, from this file's folder
# max_steps = 300                   # end it cleanly after so many training steps
# timeout = "10m"                   # a run that takes longer is not judged
# memory_limit = "8 GiB"            # on the resident memory of all its processes
# device_limit = "11 GiB"           # on each GPU's memory
# repeat = 1                        # runs of it; otherwise 3 for update and 1 for check
# tolerances.cpu = { share = "2%" } # for this command alone
)toml";

/// What follows those, unless a virtual GPU was asked for.
inline constexpr std::string_view kVirtualGpuKeys =
    R"toml(# A CUDA program needs no GPU: a virtual one runs it unedited, on PyTorch's CUDA build.
# virtual_gpu = "h100"              # or another model, or a file that `peakgate card` wrote
# gpu_count = 1                     # more for torchrun
)toml";

/// kFolderMark stands for the suite file's folder in the repository.
inline constexpr std::string_view kFolderMark = "@FOLDER@";
inline constexpr std::string_view kWorkflow =
    R"yaml(# Gates the memory of the programs in peakgate.toml against the committed baselines.
#
# Tell it where peakgate comes from, under Settings > Secrets and variables > Actions > Variables:
#   PEAKGATE_SOURCE  the URL of a git repository of peakgate, or the URL or path of its wheel
#   PEAKGATE_REF     for a repository, the tag or full commit hash to build; otherwise its HEAD
#
# To accept a change as the runner measured it, download the artifact and run:
#   peakgate update --from result.json
name: peakgate

on:
  pull_request:
  push:
    branches: [main, master]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    defaults:
      run:
        working-directory: @FOLDER@
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12" # Use the release that recorded the baselines.

      - name: Install peakgate, in an environment of its own
        env:
          SOURCE: ${{ vars.PEAKGATE_SOURCE }}
          REF: ${{ vars.PEAKGATE_REF }}
        run: |
          if [ -z "$SOURCE" ]; then
            echo "::error::Set the repository variable PEAKGATE_SOURCE to peakgate's git URL or wheel."
            exit 1
          fi
          if [[ $SOURCE != *.whl ]]; then
            checkout=$RUNNER_TEMP/peakgate-source
            git init --quiet "$checkout"
            git -C "$checkout" fetch --quiet --depth 1 -- "${SOURCE#git+}" "${REF:-HEAD}"
            git -C "$checkout" checkout --quiet FETCH_HEAD
            sudo apt-get update -qq
            xargs -a "$checkout/scripts/apt-packages.txt" sudo apt-get install -qq
            SOURCE=$checkout
          fi
          python -m venv "$RUNNER_TEMP/peakgate"
          "$RUNNER_TEMP/peakgate/bin/pip" install -- "$SOURCE"

      # Replace this with whatever installs or builds your program. This runner has no GPU: for a
      # CUDA program, set virtual_gpu in peakgate.toml, and install PyTorch's usual CUDA build.
      - name: Set up the project
        run: |
          if [ -f requirements.txt ]; then
            python -m pip install --requirement requirements.txt
          elif [ -f pyproject.toml ] || [ -f setup.py ]; then
            python -m pip install --editable .
          fi

      - name: Check
        run: |
          "$RUNNER_TEMP/peakgate/bin/peakgate" check --out "$RUNNER_TEMP/peakgate-out"

      - name: Upload the report
        id: upload
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: peakgate
          path: ${{ runner.temp }}/peakgate-out
          overwrite: true

      - name: Show the summary
        if: always()
        env:
          ARTIFACT: ${{ steps.upload.outputs.artifact-url }}
        run: |
          summary=$RUNNER_TEMP/peakgate-out/summary.md
          if [ -f "$summary" ]; then
            cat "$summary"
            printf '\n[The full report](%s) is report.html in the download.\n' "$ARTIFACT"
          fi >>"$GITHUB_STEP_SUMMARY"
)yaml";

}  // namespace peakgate
