#include "storage/pool_json.h"

#include <array>

#include "analysis/pools.h"

namespace peakgate {
namespace {

constexpr auto kUnits = std::to_array<std::string_view>(
    {"tensors", "blocks", "pages", "segments", "mappings", "count", "shown"});

Pool read_pool(const std::string& name, const JsonField& row) {
  // A unit of a later release has only its levels gated.
  const auto* const unit = std::ranges::find(kUnits, row["unit"].text());
  if (row["rounding"].index() == 0) row["rounding"].refuse("must be 1 or more");
  if (row["share"].number() < 0) row["share"].refuse("must not be negative");
  return {.name = name,
          .label = row["label"].text(),
          .unit = unit == kUnits.end() ? Unit::kSegments : static_cast<Unit>(unit - kUnits.begin()),
          .is_on_device = row["memory"].text() == "device",
          .is_in_total = row["in_total"].flag(),
          .rounding = row["rounding"].index(),
          .tolerance = {row["share"].number(), row["floor"].count(), row["growth"].count()},
          .symptom_of = row["symptom_of"].each(&JsonField::text),
          .may_be_absent = row.or_empty("may_be_absent", &JsonField::flag)};
}

}  // namespace

Json pool_table_to_json() {
  Json table = Json::object();
  for (const Pool& pool : pool_table()) {
    table[pool.name] = {{"label", pool.label},
                        {"unit", kUnits.at(static_cast<std::size_t>(pool.unit))},
                        {"memory", pool.is_on_device ? "device" : "host"},
                        {"in_total", pool.is_in_total},
                        {"rounding", pool.rounding},
                        {"share", pool.tolerance.share},
                        {"floor", pool.tolerance.floor},
                        {"growth", pool.tolerance.growth},
                        {"symptom_of", pool.symptom_of},
                        {"may_be_absent", pool.may_be_absent}};
  }
  return table;
}

void read_pool_table(const JsonField& root) {
  constexpr std::size_t kMostRows = 64;
  const std::optional<JsonField> table = root.find("pools");
  if (!table) return;
  for (const auto& [name, row] : table->members()) {
    if (!pool_of(name).name.empty()) continue;
    Pool pool = read_pool(name, row);
    if (std::max(pool_table().size(), pool.symptom_of.size()) >= kMostRows)
      table->refuse("has too many pools");
    add_to_pool_table(std::move(pool));
  }
}

}  // namespace peakgate
