#include <fmt/format.h>

#include <iostream>

#include "cli/cards.h"
#include "cli/installation.h"
#include "cli/real_card.h"
#include "cli/verbs.h"
#include "export/table.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate::verbs {
namespace fs = std::filesystem;
namespace {

std::string bundled_cards() {
  Table table({"card", "the driver's name", ">memory", ">context", "figures"});
  for (const std::string& name : card_names()) {
    const CardFile file = read_card_file(find_card_file(name, {}));
    table.add({name, file.card.name, format_size(file.card.memory), format_size(file.card.context),
               name_of(file.origin)});
  }
  return fmt::format("{}\nFor a card's sources: {} card --show CARD\n",
                     table.render(Palette::for_standard_output()), installation::program_name());
}

void print(const std::string& text) {
  if (!(std::cout << text << std::flush)) throw InputError("cannot write to standard output");
}

}  // namespace

int card(const Options& options) {
  if (!options.command.empty()) throw InputError("card takes no command");
  const auto& [device, file, shown, lists] = options.card;
  if (lists) {
    print(bundled_cards());
  } else if (shown) {
    print(card_file_text(read_card_file(find_card_file(*shown, {}))));
  } else if (!file) {
    print(card_file_text(measure_card(device)));
  } else {
    if (std::error_code absent; fs::exists(fs::symlink_status(*file, absent))) {
      throw InputError(fmt::format("{} is there already; remove it, or name another file",
                                   printable(file->string())));
    }
    const CardFile measured = measure_card(device);
    write_file_atomically(*file, card_file_text(measured));
    print(fmt::format("Wrote {} from {} {}.\n", printable(file->string()),
                      measured.origin == CardOrigin::kVirtual ? "a virtual" : "this machine's",
                      measured.card.name));
  }
  return 0;
}

}  // namespace peakgate::verbs
