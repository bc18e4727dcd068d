#include "cli/python_tools.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <iostream>

#include "cli/installation.h"
#include "runner/keeper.h"
#include "support/error.h"
#include "support/temporary_folder.h"

namespace peakgate {
namespace {

/// Takes the package from the given folder, but other modules only if the interpreter lacks them.
constexpr const char* kRunModule = R"(
import sys
sys.path[:] = filter(None, sys.path)
import importlib.machinery, importlib.util, runpy
sys.path.append(sys.argv.pop(1))
spec = importlib.machinery.PathFinder.find_spec("peakgate", sys.path[-1:])
if spec is None:
    sys.exit(f"peakgate: its Python package is missing from {sys.path[-1]}; install peakgate again")
sys.modules["peakgate"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["peakgate"])
try:
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
except ModuleNotFoundError as error:
    print(f"peakgate: {sys.executable} lacks {error.name}; install matplotlib, msgspec and Jinja2 "
          "there, or set PEAKGATE_PYTHON to a Python that has them", file=sys.stderr)
    sys.exit(3)
)";

std::string own_file() { return std::filesystem::read_symlink("/proc/self/exe"); }

/// The caller's Python settings, and the modules in their folder, are meant for their own program.
std::vector<std::string> command_for(const std::string& module,
                                     const std::vector<std::string>& arguments) {
  std::vector<std::string> command{
      installation::python(), "-E", "-c", kRunModule, installation::python_folder(),
      "peakgate." + module};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

bool run_module(Supervisor& supervisor, const std::string& module,
                const std::vector<std::string>& arguments, const std::filesystem::path& log) {
  const char* libraries = std::getenv("LD_LIBRARY_PATH");  // This program may need them.
  const Launch launch{
      .command = command_for(module, arguments),
      .environment = {{"LD_LIBRARY_PATH", std::nullopt},
                      {"LD_PRELOAD", std::nullopt},
                      {"MPLBACKEND", std::nullopt},
                      {"PEAKGATE_LIBRARY_PATH", libraries == nullptr ? "" : libraries},
                      {"PEAKGATE_PROGRAM", own_file()}},
      .log = log};
  try {
    const Ending ending = supervisor.run(launch);
    return ending.kind == Ending::Kind::kExited && ending.code == 0;
  } catch (const InputError& error) {
    std::cerr << "peakgate: " << error.what() << '\n';
    return false;
  }
}

}  // namespace

bool write_report(Supervisor& supervisor, const std::filesystem::path& folder, bool with_pages) {
  std::vector<std::string> arguments{"--quiet", absolute(folder)};
  if (!with_pages) arguments.emplace_back("--no-pages");
  if (std::getenv("GITHUB_ACTIONS") != nullptr) arguments.emplace_back("--annotations");
  return run_module(supervisor, "report", arguments, "");
}

bool can_plot(Supervisor& supervisor) {
  return run_module(supervisor, "plots", {"--help"}, "/dev/null") &&
         run_module(supervisor, "support.pages", {}, "/dev/null");
}

void become_python_verb(const std::string& verb, const std::vector<std::string>& arguments) {
  setenv("PEAKGATE_PROGRAM", own_file().c_str(), 1);
  // Only a bisection itself can make git forget its work tree.
  work_under_keeper(std::chrono::seconds(verb == "bisect" ? 20 : 0));
  if (verb == "bisect") {
    hand_on_temporary_mark();
  } else {
    unsetenv("MPLBACKEND");
  }
  std::vector<std::string> command = command_for(verb, arguments);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  throw InputError(fmt::format("{} needs Python, and {} cannot be run: {}", verb, command[0],
                               std::strerror(errno)));
}

}  // namespace peakgate
