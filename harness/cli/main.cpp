#include <csignal>
#include <cstdio>
#include <map>

#include "cli/installation.h"
#include "cli/python_tools.h"
#include "cli/verbs.h"
#include "cli/watch_sites.h"
#include "record/sites_verb.h"
#include "storage/suite.h"
#include "support/error.h"

namespace {

constexpr int kBadInput = 2;
constexpr int kCouldNotJudge = 3;

int dispatch(const std::vector<std::string>& arguments) {
  namespace verbs = peakgate::verbs;
  if (arguments.size() == 1 && arguments.front() == peakgate::record::kSitesVerb) {
    return peakgate::print_watch_sites();
  }
  for (const auto& [verb, summary] : peakgate::kPythonVerbs) {
    if (!arguments.empty() && arguments.front() == verb) {
      peakgate::become_python_verb(verb, {arguments.begin() + 1, arguments.end()});
    }
  }
  std::optional<peakgate::Options> options = peakgate::parse_options(arguments);
  if (!options) return 0;
  if (!options->suite && options->verb != "init" && options->verb != "doctor") {
    options->suite = peakgate::find_enclosing_suite();
  }
  const std::map<std::string, int (*)(const peakgate::Options&)> by_name{
      {"list", verbs::list},     {"run", verbs::run},   {"update", verbs::update},
      {"check", verbs::check},   {"join", verbs::join}, {"diff", verbs::diff},
      {"doctor", verbs::doctor}, {"init", verbs::init}};
  return by_name.at(options->verb)(*options);
}

}  // namespace

int main(int argc, char** argv) {
  // A file-size limit or a closed pipe should fail a write, not end peakgate with its work unsaved.
  // A handler, unlike SIG_IGN, is not inherited by the measured program.
  for (const int signal : {SIGXFSZ, SIGPIPE}) {
    if (std::signal(signal, [](int) {}) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  try {
    peakgate::installation::take_launcher_settings();
    return dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "peakgate: %s\n", error.what());
    return dynamic_cast<const peakgate::InputError*>(&error) != nullptr ? kBadInput
                                                                        : kCouldNotJudge;
  }
}
