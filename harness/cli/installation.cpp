#include "cli/installation.h"

#include <cstdlib>

#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace peakgate::installation {
namespace fs = std::filesystem;
namespace {

constexpr const char* kLauncherVariable = "PEAKGATE_LAUNCHER_PYTHON";  // See peakgate/__main__.py.
constexpr const char* kNothingToRun =
    "there is no peakgate.toml here, and this peakgate was built without the bundled scenarios.\n"
    "To gate your own program, give its command, or list it in the suite file that `init` writes:\n"
    "  peakgate update --name train -- python train.py\n"
    "The bundled scenarios need LibTorch to build. Run scripts/peakgate in a clone of peakgate,\n"
    "or install it again from there, naming a Python that has PyTorch:\n"
    "  PEAKGATE_SCENARIOS=ON PEAKGATE_LIBTORCH=/path/to/python pip install ./peakgate";

std::string launcher_python;

fs::path prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

bool is_in_wheel() { return prefix().filename() == "_prefix"; }

/// For when CMake or pytest runs the program without the launcher: ROOT/bin/python3.N, since the
/// package is in ROOT/lib/python3.N/site-packages. A user's own packages have no such interpreter.
std::string python_of_wheel() {
  const fs::path release = python_folder().parent_path();
  if (!release.filename().string().starts_with("python3")) return "python3";
  const fs::path own = release.parent_path().parent_path() / "bin" / release.filename();
  return fs::exists(own) ? own : release.filename();
}

/// In a build tree it is a link, and the baselines are beside the file itself.
std::optional<fs::path> bundled_suite() {
  const fs::path file = prefix() / "share/peakgate" / kSuiteFileName;
  if (!fs::exists(file)) return std::nullopt;
  return fs::is_symlink(file) ? fs::read_symlink(file) : file;
}

void remember_secrets_of(const Suite& suite) {
  const auto remember = [](const Conditions& conditions) {
    for (const auto& [name, value] : conditions.environment) remember_secrets(name, value);
  };
  for (const Scenario& scenario : suite.scenarios) remember(scenario.conditions);
  for (const Command& command : suite.commands) {
    remember(command.conditions);
    remember_secrets(command.words);
  }
}

}  // namespace

void take_launcher_settings() {
  if (const char* python = std::getenv(kLauncherVariable)) launcher_python = python;
  unsetenv(kLauncherVariable);
}

fs::path libraries() { return prefix() / "lib"; }

fs::path programs() { return prefix() / "bin"; }

fs::path helpers() {
  const fs::path installed = prefix() / "libexec/peakgate";
  return fs::exists(installed) ? installed : programs();
}

std::string python() {
  const char* chosen = std::getenv("PEAKGATE_PYTHON");
  if (chosen != nullptr && chosen[0] != '\0') return chosen;
  if (is_in_wheel()) return launcher_python.empty() ? python_of_wheel() : launcher_python;
  return fs::exists(PEAKGATE_BUILD_PYTHON) ? PEAKGATE_BUILD_PYTHON : "python3";
}

fs::path python_folder() {
  return is_in_wheel() ? prefix().parent_path().parent_path() : prefix() / "python";
}

std::string program_name() { return shell_line({program_invocation_name}); }

Suite load_suite(const Options& options) {
  const bool wants_scenarios = options.command.empty() && options.verb != "join";
  std::optional<fs::path> file = options.suite;
  if (!file) file = fs::exists(kSuiteFileName) ? kSuiteFileName : bundled_suite();
  const bool has_inputs = !options.inputs.empty() || !options.from.empty();
  if (!file && options.command.empty() && !has_inputs) throw InputError(kNothingToRun);
  if (!file) return {};
  Suite suite = read_suite(*file, wants_scenarios ? helpers() / "scenarios" : fs::path());
  remember_secrets_of(suite);
  return suite;
}

}  // namespace peakgate::installation
