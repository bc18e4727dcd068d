#include <csignal>
#include <cstdio>
#include <map>

#include "cli/installation.h"
#include "cli/output_folder.h"
#include "cli/python_tools.h"
#include "cli/services.h"
#include "cli/verbs.h"
#include "record/sites_verb.h"
#include "runner/keeper.h"
#include "storage/suite.h"
#include "support/error.h"
#include "support/secrets.h"

namespace peakgate {
namespace {

int dispatch(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments.front() == record::kSitesVerb) {
    return services::print_watch_sites();
  }
  for (const auto& [option, serve] : {std::pair("--read-results", &services::read_results),
                                      {"--mask-log", &services::mask_log}}) {
    if (arguments.size() > 1 && arguments.front() == option)
      return serve({arguments.begin() + 1, arguments.end()});
  }
  for (const auto& [verb, summary] : kPythonVerbs) {
    if (!arguments.empty() && arguments.front() == verb) {
      become_python_verb(verb, {arguments.begin() + 1, arguments.end()});
    }
  }
  std::optional<Options> options = parse_options(arguments);
  if (!options) return 0;
  if (options->verb == "rules") return verbs::rules(*options);
  if (options->verb != "list" && options->verb != "diff" && options->verb != "init") {
    work_under_keeper();
  }
  if (options->verb == "card") return verbs::card(*options);
  if (!options->suite && options->verb != "init" && options->verb != "doctor") {
    options->suite = find_enclosing_suite();
  }
  const std::map<std::string, int (*)(const Options&)> by_name{
      {"list", verbs::list},     {"run", verbs::run},   {"update", verbs::update},
      {"check", verbs::check},   {"join", verbs::join}, {"diff", verbs::diff},
      {"doctor", verbs::doctor}, {"init", verbs::init}, {"fit", verbs::fit}};
  return by_name.at(options->verb)(*options);
}

}  // namespace
}  // namespace peakgate

int main(int argc, char** argv) {
  constexpr int kBadInput = 2;
  constexpr int kCouldNotJudge = 3;
  // A file-size limit or a closed pipe should fail a write, not end peakgate with its work unsaved.
  // A handler, unlike SIG_IGN, is not inherited by the measured program.
  for (const int signal : {SIGXFSZ, SIGPIPE}) {
    if (std::signal(signal, [](int) {}) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  try {
    peakgate::installation::take_launcher_settings();
    peakgate::remember_secrets(arguments);
    return peakgate::dispatch(arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "peakgate: %s\n", peakgate::masked(error.what()).c_str());
    peakgate::clear_output_after_error(arguments);
    return dynamic_cast<const peakgate::InputError*>(&error) != nullptr ? kBadInput
                                                                        : kCouldNotJudge;
  }
}
