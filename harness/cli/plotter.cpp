#include "cli/plotter.h"

#include <iostream>

#include "cli/installation.h"
#include "support/error.h"

namespace peakgate {
namespace {

bool run_plotter(Supervisor& supervisor, const std::vector<std::string>& arguments,
                 const std::filesystem::path& log) {
  // The caller's Python settings and libraries are meant for the measured program.
  Launch launch{.command = {installation::python(), "-E", "-m", "peakgate.plots"},
                .environment = {{"LD_LIBRARY_PATH", std::nullopt},
                                {"LD_PRELOAD", std::nullopt},
                                {"MPLBACKEND", std::nullopt}},
                .folder = installation::python_folder(),
                .log = log};
  launch.command.insert(launch.command.end(), arguments.begin(), arguments.end());
  try {
    const Ending ending = supervisor.run(launch);
    return ending.kind == Ending::Kind::kExited && ending.code == 0;
  } catch (const InputError& error) {
    std::cerr << "peakgate: " << error.what() << '\n';
    return false;
  }
}

}  // namespace

bool draw_plots(Supervisor& supervisor, const std::filesystem::path& result,
                const std::filesystem::path& folder) {
  return run_plotter(supervisor, {absolute(result), absolute(folder)}, "");
}

bool can_plot(Supervisor& supervisor) { return run_plotter(supervisor, {"--help"}, "/dev/null"); }

}  // namespace peakgate
