#include "cli/gpu_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "analysis/pools.h"
#include "cli/cards.h"
#include "support/error.h"
#include "support/text.h"

namespace peakgate {
namespace {

constexpr const char* kNone = "none";

/// From the name that was asked for. What a card's file calls itself has no say.
std::string baseline_key_for(const std::filesystem::path& model, int count) {
  std::string name = model.extension() == ".toml" ? model.stem() : model.filename();
  std::ranges::transform(name, name.begin(), [](unsigned char letter) {
    return std::isalnum(letter) == 0 ? '-' : std::tolower(letter);
  });
  return fmt::format("{}{}{}", kVirtualPrefix, name, count == 1 ? "" : fmt::format("-x{}", count));
}

}  // namespace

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
    return ChosenGpu{.gpu = {.card = find_card(model, card.folder), .count = count},
                     .baseline_key = baseline_key_for(model, count),
                     .place = card.model_place};
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", card.model_place, error.what()));
  }
}

void add_writable(std::vector<std::filesystem::path>& folders, const GpuChoice& choice) {
  const char* home = std::getenv("HOME");
  for (std::string folder : choice.writable) {
    if (folder.empty()) throw InputError("--writable: it is empty");
    if (folder == "~" || folder.starts_with("~/")) {
      if (home == nullptr) throw InputError(printable(folder) + ": HOME is not set");
      folder.replace(0, 1, home);
    }
    folders.push_back(std::filesystem::absolute(choice.folder / folder));
  }
}

}  // namespace peakgate
