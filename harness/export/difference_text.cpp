#include "export/difference_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "export/peak_text.h"
#include "export/phrases.h"
#include "support/units.h"

namespace peakgate {
namespace {

Table::Cell change_cell(Bytes change, const std::string& size) {
  return {(change > 0 ? "+" : "-") + size, change > 0 ? Colour::kBad : Colour::kGood};
}

/// Epochs with the same figures share a row, and of a long series only its ends are shown.
std::string figure_table(const std::vector<Comparison>& figures, const std::string& device,
                         const Palette& palette) {
  constexpr std::ptrdiff_t kMostInSeries = 4;
  const auto series_of = [](const Comparison& c) {
    return std::tie(c.process, c.pool, c.phase, c.measure, c.shape);
  };
  const bool has_roles =
      std::ranges::any_of(figures, [](auto& c) { return c.process != kMainRole; });
  Table table({"process", "pool", "phase", "measure", ">epoch", ">before", ">after", ">set apart",
               ">change"});
  for (auto first = figures.begin(); first != figures.end();) {
    const auto end = std::find_if(first, figures.end(),
                                  [&](auto& c) { return series_of(c) != series_of(*first); });
    const auto add = [&](const Comparison& row, const std::string& epochs) {
      const bool is_slope = row.measure == Measure::kGrowth;
      const Bytes change = row.rise();
      table.add({has_roles ? row.process : "", labelled(row.pool, device), row.phase,
                 std::string(is_slope ? name_of(row.shape) : name_of(row.measure)),
                 is_slope ? "" : epochs, amount(row, row.baseline), amount(row, row.measured),
                 shift_of(row), change_cell(change, amount(row, std::abs(change)))});
    };
    const auto last = end - 1;
    const auto is_same = [&](const Comparison& c) {
      return c.baseline == first->baseline && c.measured == first->measured;
    };
    if (last != first && last->epoch - first->epoch == last - first &&
        std::all_of(first, end, is_same)) {
      add(*first, fmt::format("{}-{}", first->epoch, last->epoch));
    } else if (end - first > kMostInSeries) {
      add(*first, fmt::format("{} ...", first->epoch));
      add(*last, fmt::format("... {}", last->epoch));
    } else {
      std::for_each(first, end,
                    [&](const Comparison& row) { add(row, std::to_string(row.epoch)); });
    }
    first = end;
  }
  return figures.empty() ? "" : table.render(palette, "  ");
}

std::string site_table(const Difference::Sites& group, const std::string& device,
                       const Palette& palette) {
  const Comparison& at = group.at;
  Table table({"site", ">before", ">after", ">change", "source"});
  for (const Site& site : group.sites) {
    const Bytes before = site.baseline.value_or(0);
    const std::string about = site.is_estimate ? "about " : "";
    table.add({describe(site.origin->place), format_size(before), about + format_size(site.bytes),
               change_cell(site.bytes - before, format_size(std::abs(site.bytes - before))),
               site.origin->source});
  }
  return fmt::format("\n  sites in {} of {}, at the {} of {}\n{}", labelled(at.pool, device),
                     at.process, name_of(at.measure), at.phase, table.render(palette, "  "));
}

}  // namespace

std::string difference_to_text(const Difference& difference, const std::string& device,
                               const Palette& palette) {
  if (difference.is_empty()) return "  no change\n";
  std::string text;
  std::vector<Difference::Peak> peaks = difference.peaks;
  std::ranges::stable_sort(peaks, std::greater(), [](const Difference::Peak& one) {
    return std::abs(one.after.kinds.total() - one.before.kinds.total());
  });
  for (const auto& [process, pool, before, after] : peaks) {
    const ShownPeak peak{process, pool, &after, &before};
    text += fmt::format("  {}\n{}\n", describe(peak, device), kind_table(peak, palette, "    "));
  }
  for (const std::string& remark : difference.structure) text += "  " + remark + "\n";
  text += figure_table(difference.figures, device, palette);
  for (const Difference::Sites& group : difference.sites)
    text += site_table(group, device, palette);
  return text;
}

}  // namespace peakgate
