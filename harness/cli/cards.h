// Finds the card that --virtual-gpu or a suite names, and so which virtual GPU a run gets, if any.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "storage/card_file.h"
#include "storage/suite.h"

namespace peakgate {

/// A bundled card's name in any case, else a file's path from `base`. Throws InputError.
CardFile find_card(const std::string& name_or_path, const std::filesystem::path& base = {});

/// Of the bundled cards, in order.
std::vector<std::string> card_names();

struct ChosenGpu {
  VirtualGpu gpu;
  std::string baseline_key;  // Such as virtual-h100 or virtual-l4-x2.
  std::string place;         // Where it was asked for.
};

/// What is `typed` wins over what is `listed`, and the model "none" asks for the machine's own
/// devices. Throws InputError for a bad model, or a count with no model.
std::optional<ChosenGpu> choose_gpu(const GpuChoice& typed, const GpuChoice& listed);

/// Adds, as absolute paths, the folders that `choice` lets a virtual run change. Throws InputError.
void add_writable(std::vector<std::filesystem::path>& folders, const GpuChoice& choice);

}  // namespace peakgate
