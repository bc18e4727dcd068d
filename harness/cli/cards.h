// Finds the card that --virtual-gpu or a suite names.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/virtual_gpu.h"

namespace peakgate {

/// A bundled card's name in any case, else a file's path from `base`. Throws InputError.
Card find_card(const std::string& name_or_path, const std::filesystem::path& base);

/// The file that find_card reads.
std::filesystem::path find_card_file(const std::string& name_or_path,
                                     const std::filesystem::path& base);

/// Of the bundled cards, in order.
std::vector<std::string> card_names();

}  // namespace peakgate
