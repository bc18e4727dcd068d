#include "cli/output_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <sstream>

#include "analysis/roles.h"
#include "cli/options.h"
#include "cli/python_tools.h"
#include "export/peak_text.h"
#include "export/result_json.h"
#include "export/snapshot.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/files.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kPageName = "report.html";
constexpr const char* kListOfLogs = "logs/.peakgate-logs";

/// A file is peakgate's if its start has both marks. scripts/common.sh goes by the same.
struct Signature {
  std::string_view name;
  std::string_view mark;
  std::string_view other_mark;
};

constexpr auto kOutputs = std::to_array<Signature>({
    {kResultName, R"("format":)", R"("verb":)"},
    {kRecordingName, kRecordingMark},
    {kSnapshotName, kSnapshotMark},
    {kPageName, R"(content="peakgate report")"},
    {"junit.xml", "<testsuites", R"( name="peakgate" tests=)"},
    {"summary.md", "## ", " peakgate: "},
    {"epochs.csv", "result,name,variant,device,status,"},
});
constexpr Signature kPlot{.mark = "peakgate plots"};

bool is_signed(const fs::path& file, const Signature& signature) {
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return false;
  std::string start(512, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start.find(signature.mark) != std::string::npos &&
         start.find(signature.other_mark) != std::string::npos;
}

std::vector<fs::path> earlier_output(const fs::path& folder, bool keeps_recording) {
  std::vector<fs::path> files;
  for (const Signature& output : kOutputs) {
    if (keeps_recording && output.name == kRecordingName) continue;
    if (is_signed(folder / output.name, output)) files.push_back(folder / output.name);
  }
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder / "plots", absent)) {
    const bool is_picture = file.extension() == ".png" || file.extension() == ".svg";
    if (is_picture && is_signed(file, kPlot)) files.push_back(file);
  }
  if (keeps_recording || !fs::is_regular_file(folder / kListOfLogs, absent)) return files;
  std::ifstream logs(folder / kListOfLogs);
  for (fs::path log; logs >> log;) {
    if (log.extension() == ".log") files.push_back(folder / "logs" / log.filename());
  }
  files.push_back(folder / kListOfLogs);
  return files;
}

std::error_code remove_earlier_output(const fs::path& folder,
                                      const std::vector<std::string>& inputs) {
  const bool keeps_recording = std::ranges::any_of(inputs, [&](const std::string& input) {
    std::error_code absent;
    return fs::equivalent(recording_path(input), folder / kRecordingName, absent);
  });
  std::error_code error;
  for (const fs::path& file : earlier_output(folder, keeps_recording)) {
    if (!fs::remove(file, error) && error) break;
    if (file.parent_path() != (folder / kResultName).parent_path()) {
      rmdir(file.parent_path().c_str());  // Only once it is empty.
    }
  }
  return error;
}

InputError refusal(const fs::path& folder, const std::string& cause) {
  return InputError(fmt::format("--out {}: {}", folder.string(), cause));
}

/// Of the first run that failed, or else of the first.
void keep_snapshot(const Result& result, const fs::path& file) {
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

OutputFolder::OutputFolder(fs::path path, const std::vector<std::string>& inputs)
    : path_(std::move(path)) {
  const auto refuse = [&](const std::string& cause) {
    if (lock_ >= 0) close(lock_);
    throw refusal(path_, cause);
  };
  std::error_code error;
  fs::create_directories(path_, error);
  if (!error && access(path_.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  // A file system that has no locks is used without one.
  if (!error) lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ >= 0 && flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    refuse("another peakgate is writing there; wait for it, or name another folder");
  }
  if (!error) error = remove_earlier_output(path_, inputs);
  if (error) refuse("cannot be written: " + error.message());
}

OutputFolder::~OutputFolder() {
  if (lock_ >= 0) close(lock_);
}

void OutputFolder::refuse_to_replace_others(bool with_page) const {
  for (const Signature& output : kOutputs) {
    const fs::path file = path_ / output.name;
    std::error_code no_file;
    const bool has_content = fs::file_size(file, no_file) > 0 && !no_file;
    if (!has_content || is_signed(file, output) || (output.name == kPageName && !with_page))
      continue;
    throw refusal(path_, fmt::format("has a {} that peakgate did not write; move that, or name "
                                     "another folder",
                                     output.name));
  }
}

void OutputFolder::expect_logs(const std::vector<fs::path>& logs) const {
  std::ostringstream list;
  for (const fs::path& log : logs) list << log.filename() << '\n';
  if (!logs.empty()) write_file_atomically(path_ / kListOfLogs, list.view());
}

void OutputFolder::deliver(const Result& result, const RecordingWriter* recording, bool with_page,
                           Supervisor& supervisor) const {
  refuse_to_replace_others(with_page);  // The program may have written there.
  write_file_atomically(path_ / kResultName, result_to_json(result));
  only_say_failure([&] {
    if (recording != nullptr && !recording->write(path_ / kRecordingName, result.provenance))
      std::cerr << "peakgate: the recording would be too large, so none is kept\n";
  });
  only_say_failure([&] { keep_snapshot(result, path_ / kSnapshotName); });
  std::cout << "Result: " << (path_ / kResultName).string() << '\n' << std::flush;
  if (supervisor.was_interrupted()) return;
  if (!write_report(supervisor, path_, with_page)) {
    std::cerr << "peakgate: the report could not be drawn; try `peakgate doctor`\n";
  } else if (with_page) {
    std::cout << "Report: " << (path_ / kPageName).string() << '\n'
              << "Plots:  " << (path_ / "plots").string() << "/\n";
  }
}

bool has_input(const fs::path& out, const std::vector<std::string>& inputs) {
  return std::ranges::any_of(inputs, [&](const std::string& input) {
    std::error_code absent;
    return fs::equivalent(fs::path(input) / kResultName, out / kResultName, absent) ||
           fs::equivalent(input, out / kResultName, absent) ||
           fs::equivalent(input, out / kRecordingName, absent);
  });
}

void clear_output_after_error(const std::vector<std::string>& arguments) {
  constexpr auto kVerbs =
      std::to_array<std::string_view>({"run", "update", "check", "fit", "join"});
  if (arguments.empty() || std::ranges::count(kVerbs, arguments.front()) == 0) return;
  fs::path out = Options().out;
  std::vector<std::string> others;
  bool has_from = false;
  const auto end = std::ranges::find(arguments, "--");
  for (auto word = arguments.begin() + 1; word != end; ++word) {
    const std::string value = word->starts_with("--") ? word->substr(word->find('=') + 1) : *word;
    has_from |= word->starts_with("--from");
    if (*word == "--out") {
      out = word + 1 == end ? "" : *++word;
    } else if (word->starts_with("--out=")) {
      out = value;
    } else if (!value.empty()) {
      others.push_back(value);
    }
  }
  const bool reads_results = arguments.front() == "update" || arguments.front() == "join";
  if (std::error_code absent; !fs::is_directory(out, absent)) return;
  if (reads_results && has_input(out, others)) return;
  try {
    const OutputFolder emptied(out, has_from ? others : std::vector<std::string>());
  } catch (const InputError&) {
    return;  // The call's own error is the one to tell.
  }
}

}  // namespace peakgate
