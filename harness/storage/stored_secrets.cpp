#include "storage/stored_secrets.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "support/secrets.h"

namespace peakgate {
namespace {

bool is_words(const Json& value) {
  return value.is_array() && std::ranges::all_of(value, &Json::is_string);
}

/// Null for a member that holds no such text.
Json masked_member(const std::string& key, const Json& value) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    if (key == "source") return masked_source(text);
    if (key == "holder" || key == "advice" || key == "reason") return masked(text);
  } else if ((key == "command" || key == "reproduce" || key == "record") && is_words(value)) {
    return masked_command(value.get<std::vector<std::string>>());
  } else if (key == "notes" && is_words(value)) {
    Json notes = Json::array();
    for (const Json& note : value) notes.push_back(masked(note.get<std::string>()));
    return notes;
  }
  return {};
}

/// A command's secret can turn up in a holder or a message too.
void remember_commands(const Json& document) {
  const auto runs = document.find("runs");
  if (runs == document.end()) return;
  for (const Json& run : *runs) {
    const auto command = run.find("command");
    if (command != run.end() && is_words(*command)) {
      remember_secrets(command->get<std::vector<std::string>>());
    }
  }
}

}  // namespace

bool mask_stored_secrets(Json& document) {
  remember_commands(document);
  bool has_changed = false;
  for (std::vector<Json*> rest{&document}; !rest.empty();) {
    Json& parent = *rest.back();
    rest.pop_back();
    for (auto member = parent.begin(); member != parent.end(); ++member) {
      Json safe = parent.is_object() ? masked_member(member.key(), *member) : Json();
      if (!safe.is_null()) {
        has_changed |= safe != *member;
        *member = std::move(safe);
      } else if (member->is_structured()) {
        rest.push_back(&*member);
      }
    }
  }
  return has_changed;
}

}  // namespace peakgate
