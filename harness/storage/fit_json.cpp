#include "storage/fit_json.h"

#include "storage/composition_json.h"

namespace peakgate {
namespace {

/// The search's choices, and the number if one is varied.
Json values_of(const Trial* trial, const Search& search, const Range& range) {
  if (trial == nullptr) return {};
  Json values = search.choices;
  if (!range.name.empty()) values[range.name] = trial->value;
  return values;
}

Json trial_to_json(const Trial& trial, std::size_t number, const Fit& fit) {
  return {{"search", number},
          {"value", trial.value},
          {"values", values_of(&trial, fit.searches[number], fit.range)},
          {"outcome", name_of(trial.end)},
          {"reason", trial.reason},
          {"steps", trial.steps},
          {"needed", trial.needed},
          {"taken", trial.taken},
          {"wasted", trial.wasted},
          {"stage", trial.stage},
          {"kinds", kinds_to_json(trial.kinds, /*with_zeros=*/true)}};
}

Trial read_trial(const JsonField& field) {
  Trial trial{.value = field["value"].count(),
              .reason = field["reason"].text(),
              .steps = field["steps"].count(),
              .needed = field["needed"].count(),
              .taken = field["taken"].count(),
              .wasted = field["wasted"].count(),
              .kinds = read_kinds(field["kinds"]),
              .stage = field["stage"].text()};
  for (const Trial::End end : {Trial::End::kFits, Trial::End::kRunsOut}) {
    if (field["outcome"].text() == name_of(end)) trial.end = end;
  }
  return trial;
}

Search read_search(const JsonField& field) {
  return {.device = field["device"].text(),
          .memory = field["memory"].text(),
          .choices = field["choices"].texts(),
          .capacity = field["capacity"].count(),
          .limit = field["limit"].count(),
          .is_on_host = field["on_host"].flag()};
}

double read_share(const JsonField& field) {
  if (field.number() < 0 || field.number() >= 1) field.refuse("must be a share, from 0 up to 1");
  return field.number();
}

}  // namespace

Json fit_to_json(const Fit& fit) {
  Json searches = Json::array();
  Json trials = Json::array();
  for (const Search& search : fit.searches) {
    for (const Trial& trial : search.trials)
      trials.push_back(trial_to_json(trial, searches.size(), fit));
    const bool is_answered = search.failure() == nullptr;
    searches.push_back(
        {{"device", search.device},
         {"memory", search.memory},
         {"choices", search.choices},
         {"on_host", search.is_on_host},
         {"capacity", search.capacity},
         {"limit", search.limit},
         {"largest", values_of(is_answered ? search.largest() : nullptr, search, fit.range)}});
  }
  const Range& range = fit.range;
  return {
      {"largest", searches.size() == 1 ? searches[0]["largest"] : Json()},
      {"range",
       {{"name", range.name}, {"low", range.low}, {"high", range.high}, {"step", range.stride}}},
      {"headroom", fit.headroom},
      {"searches", searches},
      {"trials", trials}};
}

Fit read_fit(const JsonField& field) {
  const JsonField range = field["range"];
  Fit fit{.range = {range["name"].text(), range["low"].count(), range["high"].count(),
                    range["step"].count()},
          .headroom = read_share(field["headroom"]),
          .searches = field["searches"].each(read_search)};
  for (const JsonField& trial : field["trials"].items()) {
    if (trial["search"].count() >= std::ssize(fit.searches))
      trial["search"].refuse("names no search");
    fit.searches[trial["search"].count()].trials.push_back(read_trial(trial));
  }
  return fit;
}

Json room_to_json(const std::optional<Room>& room) {
  if (!room) return {};
  return {{"pool", room->pool},
          {"capacity", room->capacity},
          {"needed", room->needed},
          {"taken", room->taken},
          {"needed_before", or_null(room->needed_before)},
          {"headroom", or_null(room->headroom)}};
}

Room read_room(const JsonField& field) {
  Room room{.pool = field["pool"].text(),
            .capacity = field["capacity"].count(),
            .needed = field["needed"].count(),
            .taken = field["taken"].count()};
  if (room.capacity == 0) field["capacity"].refuse("must be more than 0");
  if (const auto before = field.find("needed_before")) room.needed_before = before->count();
  if (const auto headroom = field.find("headroom")) room.headroom = read_share(*headroom);
  return room;
}

}  // namespace peakgate
