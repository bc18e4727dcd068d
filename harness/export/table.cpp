#include "export/table.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace peakgate {
namespace {

std::size_t characters_in(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

Palette Palette::for_standard_output() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value == nullptr ? "" : value);
  };
  Palette palette;
  palette.is_enabled_ =
      isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return palette;
}

std::string Palette::paint(const std::string& text, Colour colour) const {
  constexpr std::array kCodes{"0", "32", "1;31", "33", "1"};
  if (!is_enabled_ || colour == Colour::kPlain) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<std::size_t>(colour)], text);
}

std::string Table::render(const Palette& palette, const std::string& indent) const {
  std::vector<std::string> lines(rows_.size() + 1, indent);
  for (std::size_t column = 0; column < headings_.size(); ++column) {
    const bool to_the_right = headings_[column].starts_with('>');
    std::vector<Cell> cells{{headings_[column].substr(to_the_right ? 1 : 0), Colour::kHeading}};
    std::size_t width = 0;
    for (const std::vector<Cell>& row : rows_) {
      cells.push_back(row.at(column));
      width = std::max(width, characters_in(cells.back().text));
    }
    if (width == 0) continue;
    width = std::max(width, cells.front().text.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(width - characters_in(cells[i].text), ' ');
      const std::string text = palette.paint(cells[i].text, cells[i].colour);
      lines[i] += (to_the_right ? padding + text : text + padding) + "  ";
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return text;
}

}  // namespace peakgate
