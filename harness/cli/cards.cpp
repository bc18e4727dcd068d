#include "cli/cards.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "cli/installation.h"
#include "storage/card_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kExtension = ".toml";

fs::path folder() { return installation::libraries().parent_path() / "share/peakgate/cards"; }

}  // namespace

Card find_card(const std::string& name_or_path, const fs::path& base) {
  return read_card_file(find_card_file(name_or_path, base)).card;
}

fs::path find_card_file(const std::string& name_or_path, const fs::path& base) {
  std::string name = name_or_path;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::vector<std::string> names = card_names();
  // A name wins, so that a stray file cannot change what it means.
  if (std::ranges::count(names, name) != 0) return folder() / (name + kExtension);

  fs::path file = base / name_or_path;
  std::error_code unreadable;
  if (name.find('/') != std::string::npos || name.ends_with(kExtension) ||
      fs::is_regular_file(file, unreadable)) {
    return file;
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

}  // namespace peakgate
