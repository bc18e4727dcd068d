#include "cli/cards.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "analysis/pools.h"
#include "cli/installation.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kExtension = ".toml";
constexpr const char* kNone = "none";

fs::path folder() { return installation::libraries().parent_path() / "share/peakgate/cards"; }

/// From the name that was asked for. What a card's file calls itself has no say.
std::string baseline_key_for(const fs::path& model, int count) {
  std::string name = model.extension() == kExtension ? model.stem() : model.filename();
  std::ranges::transform(name, name.begin(), [](unsigned char letter) {
    return std::isalnum(letter) == 0 ? '-' : std::tolower(letter);
  });
  return fmt::format("{}{}{}", kVirtualPrefix, name, count == 1 ? "" : fmt::format("-x{}", count));
}

}  // namespace

CardFile find_card(const std::string& name_or_path, const fs::path& base) {
  std::string name = name_or_path;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::vector<std::string> names = card_names();
  // A name wins, so that a stray file cannot change what it means.
  if (std::ranges::count(names, name) != 0) return read_card_file(folder() / (name + kExtension));

  const fs::path file = base / name_or_path;
  std::error_code unreadable;
  if (name.find('/') != std::string::npos || name.ends_with(kExtension) ||
      fs::is_regular_file(file, unreadable)) {
    return read_card_file(file);
  }
  std::vector<std::string> sizes = names;
  std::erase_if(sizes, [&](const std::string& known) { return !known.starts_with(name + "-"); });
  if (sizes.size() > 1) {
    throw InputError(fmt::format("'{}' could be {}; name one", name, fmt::join(sizes, " or ")));
  }
  throw InputError(unknown_name("card", name, names) +
                   "; or give the path of a file that `peakgate card` wrote");
}

std::vector<std::string> card_names() { return stems_in(folder(), kExtension); }

std::optional<ChosenGpu> choose_gpu(const GpuChoice& typed, const GpuChoice& listed) {
  const GpuChoice& card = typed.model ? typed : listed;
  const GpuChoice& number = typed.count ? typed : listed;
  const std::string model = card.model.value_or(kNone);
  if (model == kNone) {
    if (!typed.count && (card.model || !listed.count)) return std::nullopt;
    throw InputError(fmt::format(
        "{}: counts virtual GPUs, and this run has none; name their model with --virtual-gpu, or "
        "with virtual_gpu in the suite",
        number.count_place));
  }
  const int count = number.count.value_or(1);
  try {
    return ChosenGpu{.gpu = {.card = find_card(model, card.folder).card, .count = count},
                     .baseline_key = baseline_key_for(model, count),
                     .place = card.model_place};
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", card.model_place, error.what()));
  }
}

void add_writable(std::vector<fs::path>& folders, const GpuChoice& choice) {
  const char* home = std::getenv("HOME");
  for (std::string folder : choice.writable) {
    if (folder.empty()) throw InputError("--writable: it is empty");
    if (folder == "~" || folder.starts_with("~/")) {
      if (home == nullptr) throw InputError(printable(folder) + ": HOME is not set");
      folder.replace(0, 1, home);
    }
    folders.push_back(fs::absolute(choice.folder / folder));
  }
}

}  // namespace peakgate
