#include "cli/delivery.h"

#include <algorithm>
#include <iostream>

#include "analysis/roles.h"
#include "cli/python_tools.h"
#include "export/peak_text.h"
#include "export/result_json.h"
#include "export/snapshot.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/files.h"

namespace peakgate {
namespace {

/// Of the first run that failed, or else of the first.
void keep_snapshot(const Result& result, const std::filesystem::path& file) {
  if (result.runs.empty()) return;
  const auto failed = std::ranges::find_if(result.runs, [](const RunResult& run) {
    return run.judgement.verdict == Verdict::kRegression && !run.canary;
  });
  const RunResult& run = failed != result.runs.end() ? *failed : result.runs.front();
  const std::optional<ShownPeak> peak = main_peak_of(run);
  const ProcessReport* process = peak ? ByRole(run.processes)[peak->process] : nullptr;
  if (process != nullptr && !process->peak_steps.empty())
    write_file_atomically(file, snapshot_of(process->peak_steps));
}

void only_say_failure(const auto& write) {
  try {
    write();
  } catch (const InputError& error) {
    std::cerr << "peakgate: " << error.what() << '\n';
  }
}

}  // namespace

void deliver(const Result& result, const RecordingWriter* recording, const OutputFolder& output,
             const Options& options, Supervisor& supervisor) {
  const std::filesystem::path& out = options.out;
  output.refuse_to_replace_others(!options.no_report);  // The program may have written there.
  write_file_atomically(out / kResultName, result_to_json(result));
  only_say_failure([&] {
    if (recording != nullptr && !recording->write(out / kRecordingName, result.provenance))
      std::cerr << "peakgate: the recording would be too large, so none is kept\n";
  });
  only_say_failure([&] { keep_snapshot(result, out / kSnapshotName); });
  std::cout << "Result: " << (out / kResultName).string() << '\n' << std::flush;
  if (supervisor.was_interrupted()) return;
  if (!write_report(supervisor, out, !options.no_report)) {
    std::cerr << "peakgate: the report could not be drawn; try `peakgate doctor`\n";
  } else if (!options.no_report) {
    std::cout << "Report: " << (out / "report.html").string() << '\n'
              << "Plots:  " << (out / "plots").string() << "/\n";
  }
}

}  // namespace peakgate
