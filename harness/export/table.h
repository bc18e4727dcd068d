#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace peakgate {

enum class Colour : std::uint8_t { kPlain, kGood, kBad, kWarning, kHeading };

/// Colours text for a terminal, or leaves it alone for a pipe or under NO_COLOR.
class Palette {
 public:
  Palette() = default;
  static Palette for_standard_output();

  [[nodiscard]] std::string paint(const std::string& text, Colour colour) const;

 private:
  bool is_enabled_ = false;
};

/// Columns of text. One that is empty in every row is left out.
class Table {
 public:
  struct Cell {
    // NOLINTBEGIN(google-explicit-constructor)
    Cell(std::string content, Colour ink = Colour::kPlain)
        : text(std::move(content)), colour(ink) {}
    Cell(const char* content) : text(content) {}
    // NOLINTEND(google-explicit-constructor)
    std::string text;
    Colour colour = Colour::kPlain;
  };

  /// A heading that starts with ">" has its column aligned to the right.
  explicit Table(std::vector<std::string> headings) : headings_(std::move(headings)) {}

  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  [[nodiscard]] std::string render(const Palette& palette, const std::string& indent = "") const;

 private:
  std::vector<std::string> headings_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace peakgate
