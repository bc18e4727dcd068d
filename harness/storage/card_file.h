// A card's file: docs/cards.md has its keys.
#pragma once

#include <filesystem>
#include <string>

#include "analysis/virtual_gpu.h"

namespace peakgate {

enum class CardOrigin : std::uint8_t {
  kPublished,  // Put together by hand.
  kMeasured,   // Read from a real card.
  kVirtual,    // Read from a virtual GPU.
};

struct CardFile {
  Card card;  // With every attribute of card_attributes.h.
  CardOrigin origin = CardOrigin::kPublished;
  std::string source;  // Where the figures come from, for people.
};

/// Throws InputError, with the file, the line and the key.
CardFile read_card_file(const std::filesystem::path& file);

std::string card_file_text(const CardFile& file);

/// As a file spells it.
std::string name_of(CardOrigin origin);

}  // namespace peakgate
