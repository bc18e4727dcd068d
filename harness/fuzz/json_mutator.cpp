#include <random>

#include "fuzz/targets.h"
#include "storage/json_text.h"

namespace peakgate::fuzz {
namespace {

void gather(Json& value, std::vector<Json*>& all) {  // NOLINT(misc-no-recursion)
  all.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& item : value) gather(item, all);
}

const Json& awkward_values() {
  static const Json values =
      Json::parse(R"([null, true, false, 0, 1, -1, 0.5, 1e-300, 1e300, 2147483647,
      9007199254740992, -9007199254740992, 4611686018427387904, 9223372036854775807, -9223372036854775808,
      18446744073709551615, [], {}, "", "cpu", "heap", "rss", "sim:0", "cuda:1", "cuda:1/reserved",
      "setup", "train", "between_steps", "main", "helper", "leak", "accumulation", "spike", "\u001b",
      {"job": "", "world_size": 2, "measured": [0]}])");
  return values;
}

}  // namespace

std::string mutate_json(std::string_view text, unsigned seed) {
  Json document = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (document.is_discarded()) return "";
  std::minstd_rand random(seed);
  std::vector<Json*> all;
  gather(document, all);
  const Json other = *all[random() % all.size()];
  const Json& awkward = awkward_values()[random() % awkward_values().size()];
  Json& value = *all[random() % all.size()];
  if (!value.is_structured() || value.empty() || random() % 4 == 0) {
    value = random() % 4 == 0 ? other : awkward;
  } else {
    const auto item =
        std::next(value.begin(), static_cast<std::ptrdiff_t>(random() % value.size()));
    Json copy = *item;
    const bool erases = random() % 2 == 0;
    if (erases) value.erase(item);
    if (value.is_object() && awkward.is_string()) {
      value[awkward.get<std::string>()] = std::move(copy);
    } else if (value.is_array() && !erases) {
      value.push_back(std::move(copy));
    }
  }
  return document.dump();
}

}  // namespace peakgate::fuzz
