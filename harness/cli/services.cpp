#include "cli/services.h"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <sstream>

#include "cli/installation.h"
#include "cli/options.h"
#include "export/account.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/secrets.h"

namespace peakgate::services {
namespace {

/// With arguments or a suite that are bad, the call ran nothing that could print a secret.
void remember_secrets_of_suite(const std::vector<std::string>& arguments) {
  try {
    std::optional<Options> options = parse_options(arguments);
    if (!options) return;
    if (!options->suite) options->suite = find_enclosing_suite();
    installation::load_suite(*options);
  } catch (const InputError&) {
    return;
  }
}

}  // namespace

int read_results(const std::vector<std::string>& arguments) {
  std::vector<Result> results;
  std::ranges::transform(arguments, std::back_inserter(results), read_result);
  std::cout << to_compact_text(results_with_accounts(results));
  return std::cout.flush() ? 0 : 2;
}

int mask_log(const std::vector<std::string>& arguments) {
  remember_secrets_of_suite({arguments.begin() + 1, arguments.end()});
  const std::ifstream log(arguments.front(), std::ios::binary);
  if (!log) throw InputError(arguments.front() + ": cannot be read");
  std::ostringstream text;
  text << log.rdbuf();
  write_file_atomically(arguments.front(), masked(text.view()));
  return 0;
}

}  // namespace peakgate::services
