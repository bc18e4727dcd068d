#include "cli/provenance.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <fstream>

#include "support/error.h"
#include "support/temporary_folder.h"

namespace peakgate {
namespace {

using namespace std::chrono_literals;

/// Returns git's exit status, or -1 if there is no git.
int run_git(Supervisor& supervisor, std::vector<std::string> arguments,
            const std::filesystem::path& log) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks"});
  try {
    const Ending ending = supervisor.run({.command = arguments, .log = log, .timeout = 10s});
    return ending.kind == Ending::Kind::kExited ? ending.code : -1;
  } catch (const InputError&) {
    return -1;
  }
}

}  // namespace

Provenance find_provenance(Supervisor& supervisor) {
  const auto now = std::chrono::system_clock::now();
  Provenance provenance{.time = fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}+00:00",
                                            fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
                                            (now.time_since_epoch() % 1s) / 1us),
                        .folder = std::filesystem::current_path()};
  const TemporaryFolder folder;
  const std::filesystem::path log = folder.path() / "log";
  if (run_git(supervisor, {"log", "-1", "--no-show-signature", "--format=commit %H %cI"}, log) != 0)
    return provenance;
  std::ifstream text(log);
  for (std::string word; text >> word && word != "commit";) {
  }
  text >> provenance.commit >> provenance.commit_time;
  provenance.is_dirty = run_git(supervisor, {"diff", "--quiet", "HEAD", "--"}, log) == 1;
  return provenance;
}

}  // namespace peakgate
