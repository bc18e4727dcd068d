#include "cli/installation.h"

#include <cstdlib>

#include "support/text.h"

namespace peakgate::installation {
namespace fs = std::filesystem;
namespace {

constexpr const char* kSuiteName = "peakgate.toml";

fs::path prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

}  // namespace

fs::path libraries() { return prefix() / "lib"; }

fs::path programs() { return prefix() / "bin"; }

std::string python() {
  const char* chosen = std::getenv("PEAKGATE_PYTHON");
  return chosen != nullptr && chosen[0] != '\0' ? chosen : PEAKGATE_BUILD_PYTHON;
}

fs::path python_folder() { return prefix() / "python"; }

std::string program_name() { return shell_line({program_invocation_name}); }

Suite load_suite(const Options& options) {
  const fs::path bundled = fs::path(PEAKGATE_SOURCE_DIR) / kSuiteName;
  const fs::path scenarios = programs() / "scenarios";
  return read_suite(options.suite.value_or(fs::exists(kSuiteName) ? kSuiteName : bundled),
                    options.command.empty() && options.verb != "join" ? scenarios : fs::path());
}

}  // namespace peakgate::installation
