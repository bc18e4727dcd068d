#include "storage/site_json.h"

namespace peakgate {
namespace {

Json frame_to_json(const Frame& frame) {
  return {{"file", frame.file},
          {"line", frame.line},
          {"function", frame.function},
          {"module", frame.module}};
}

Frame read_frame(const JsonField& field) {
  return {field["file"].text(), field["line"].index(), field["function"].text(),
          field["module"].text()};
}

Site read_site(const JsonField& field) {
  Origin origin{.place = read_frame(field), .source = field["source"].text()};
  if (const auto stack = field.find("stack")) {
    origin.stack = [frames = stack->each(read_frame)] { return frames; };
  }
  Site site{.origin = std::make_shared<Origin>(std::move(origin)),
            .bytes = field["bytes"].count(),
            .is_estimate = field["estimated"].flag()};
  if (const auto baseline = field.find("baseline")) site.baseline = baseline->integer();
  if (!field["born"].text().empty()) site.life = {field["born"].text(), field["released"].text()};
  return site;
}

}  // namespace

void add_cause(Json& json, const Attribution& cause, bool with_stacks) {
  json["sites"] = Json::array();
  for (const Site& site : cause.sites) {
    Json entry = frame_to_json(site.origin->place);
    entry["bytes"] = site.bytes;
    entry["estimated"] = site.is_estimate;
    entry["baseline"] = or_null(site.baseline);
    entry["source"] = site.origin->source;
    entry["born"] = site.life ? site.life->born : "";
    entry["released"] = site.life ? site.life->released : "";
    if (with_stacks) {
      for (const Frame& frame : site.origin->stack())
        entry["stack"].push_back(frame_to_json(frame));
    }
    json["sites"].push_back(std::move(entry));
  }
  json["holder"] = cause.holder;
  json["advice"] = cause.advice.text;
  if (!cause.advice.empty()) json["advice_key"] = cause.advice.key;
}

Remark read_remark(const JsonField& field, const std::string& name) {
  return {field.or_empty(name + "_key", &JsonField::text), field.or_empty(name, &JsonField::text)};
}

Attribution read_cause(const JsonField& field) {
  return {.sites = field["sites"].each(read_site),
          .holder = field["holder"].text(),
          .advice = read_remark(field, "advice")};
}

Json site_figures_to_json(const std::vector<SiteFigure>& figures, bool with_places) {
  Json json = Json::object();
  for (const SiteFigure& figure : figures) {
    Json entry{{"file", figure.name.file},
               {"function", figure.name.function},
               {"source", figure.name.source},
               {"bytes", figure.bytes}};
    if (figure.is_estimate) entry["estimated"] = true;
    if (with_places) entry["place"] = frame_to_json(figure.place);
    json[figure.pool][figure.phase][std::string(name_of(figure.measure))].push_back(
        std::move(entry));
  }
  return json;
}

std::vector<SiteFigure> read_site_figures(const JsonField& field) {
  std::vector<SiteFigure> figures;
  for (const auto& [pool, phases] : field.members()) {
    for (const auto& [phase, measures] : phases.members()) {
      for (const Measure measure : {Measure::kPeak, Measure::kEnd, Measure::kGrowth}) {
        const std::string key(name_of(measure));
        for (const JsonField& entry : measures.or_empty(key, &JsonField::items)) {
          figures.push_back(
              {.pool = pool,
               .phase = phase,
               .measure = measure,
               .name = {entry["file"].text(), entry["function"].text(), entry["source"].text()},
               .bytes = entry["bytes"].count(),
               .is_estimate = entry.or_empty("estimated", &JsonField::flag),
               .place = entry.or_empty("place", read_frame)});
        }
      }
    }
  }
  return figures;
}

}  // namespace peakgate
