#include "storage/composition_json.h"

namespace peakgate {
namespace {

constexpr std::size_t kMostItems = 1000;
constexpr Bytes kLargest = Bytes{1} << 50;  // So that sums cannot overflow.

Bytes read_size(const JsonField& field) {
  if (field.count() > kLargest) field.refuse("is too large");
  return field.count();
}

std::vector<JsonField> few_items(const JsonField& field) {
  std::vector<JsonField> items = field.items();
  if (items.size() > kMostItems) field.refuse("is too long");
  return items;
}

Json module_to_json(const ModuleShare& share, bool in_full) {
  Json json{{"name", share.name},
            {"bytes", share.kinds.total()},
            {"kinds", kinds_to_json(share.kinds, /*with_zeros=*/false)}};
  for (std::size_t i = 0; in_full && i < share.places.size(); ++i) {
    const Frame& place = share.places.at(i);
    if (!place.file.empty())
      json["lines"][kKindNames.at(i)] = {{"file", place.file}, {"line", place.line}};
  }
  return json;
}

ModuleShare read_module(const JsonField& field) {
  ModuleShare share{.name = field["name"].text(), .kinds = read_kinds(field["kinds"])};
  const std::optional<JsonField> lines = field.find("lines");
  for (std::size_t i = 0; lines && i < share.places.size(); ++i) {
    if (const auto place = lines->find(kKindNames.at(i)))
      share.places.at(i) = {.file = (*place)["file"].text(), .line = (*place)["line"].index()};
  }
  return share;
}

Json composition_to_json(const Composition& peak, bool in_full) {
  Json json{
      {"bytes", peak.kinds.total()},   {"kinds", kinds_to_json(peak.kinds, /*with_zeros=*/in_full)},
      {"modules", Json::array()},      {"has_backward", peak.has_backward},
      {"recomputes", peak.recomputes}, {"levels", peak.levels}};
  for (const ModuleShare& share : peak.modules)
    json["modules"].push_back(module_to_json(share, in_full));
  if (!in_full) return json;
  Json timeline = Json::object();
  for (std::size_t i = 0; i < kKindNames.size(); ++i)
    timeline[kKindNames.at(i)] = array_of(peak.timeline, [&](const ByKind& at) { return at[i]; });
  json.update({{"epoch", peak.moment.epoch},
               {"phase", peak.moment.phase},
               {"step", peak.moment.step},
               {"stage", peak.stage},
               {"module", peak.module},
               {"advice", peak.advice.text},
               {"advice_key", peak.advice.key},
               {"timeline", std::move(timeline)}});
  return json;
}

Composition read_composition(const JsonField& field) {
  Composition peak{.kinds = read_kinds(field["kinds"]),
                   .has_backward = field["has_backward"].flag(),
                   .recomputes = field["recomputes"].flag()};
  for (const JsonField& item : few_items(field["modules"]))
    peak.modules.push_back(read_module(item));
  for (const JsonField& item : few_items(field["levels"])) peak.levels.push_back(read_size(item));
  const std::optional<JsonField> timeline = field.find("timeline");
  if (!timeline) return peak;
  peak.moment = {field["epoch"].index(), field["phase"].text(), read_size(field["step"])};
  peak.stage = field["stage"].text();
  peak.module = field["module"].text();
  peak.advice = {field["advice_key"].text(), field["advice"].text()};
  for (std::size_t i = 0; i < kKindNames.size(); ++i) {
    const std::vector<JsonField> series = few_items((*timeline)[kKindNames.at(i)]);
    if (i == 0) peak.timeline.resize(series.size());
    if (series.size() != peak.timeline.size()) timeline->refuse("has series of unequal lengths");
    for (std::size_t at = 0; at < series.size(); ++at) peak.timeline[at][i] = read_size(series[at]);
  }
  return peak;
}

}  // namespace

Json kinds_to_json(const ByKind& kinds, bool with_zeros) {
  Json json = Json::object();
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (with_zeros || kinds[i] != 0) json[kKindNames.at(i)] = kinds[i];
  }
  return json;
}

ByKind read_kinds(const JsonField& field) {
  ByKind kinds{};
  for (std::size_t i = 0; i < kinds.size(); ++i)
    kinds[i] = field.or_empty(kKindNames.at(i), read_size);
  return kinds;
}

Json compositions_to_json(const ByPool<Composition>& peaks, bool in_full) {
  Json json = Json::object();
  for (const auto& [pool, peak] : peaks) json[pool] = composition_to_json(peak, in_full);
  return json;
}

ByPool<Composition> read_compositions(const JsonField& field) {
  ByPool<Composition> peaks;
  for (const auto& [pool, peak] : field.members()) peaks[pool] = read_composition(peak);
  return peaks;
}

}  // namespace peakgate
