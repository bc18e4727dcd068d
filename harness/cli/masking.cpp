#include "cli/masking.h"

#include <fstream>
#include <iostream>
#include <sstream>

#include "cli/installation.h"
#include "cli/options.h"
#include "support/error.h"
#include "support/files.h"
#include "support/secrets.h"

namespace peakgate {
namespace {

void answer(const std::string& text) { std::cout << text << '\0'; }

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

int mask_texts() {
  std::ios::sync_with_stdio(false);
  std::vector<std::string> command;
  for (std::string text; std::getline(std::cin, text, '\0') && !text.empty();) {
    const char kind = text.front();
    text.erase(0, 1);
    if (kind == 's') answer(masked_source(text));
    if (kind == 't') answer(masked(text));
    if (kind == 'w' || kind == 'l') command.push_back(text);
    if (kind != 'l') continue;
    remember_secrets(command);
    for (const std::string& word : masked_command(command)) answer(word);
    command.clear();
  }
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

}  // namespace peakgate
