#include "storage/json_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/files.h"
#include "support/secrets.h"
#include "support/text.h"

namespace peakgate {
namespace {

constexpr std::size_t kMostDepth = 64;
constexpr std::size_t kMostValues = 32'000'000;

/// Goes through the text and keeps nothing, so that a file past a limit costs little to refuse.
class Inspection : public nlohmann::json_sax<Json> {
 public:
  Inspection(const std::string& path, std::size_t size) : path_(path), size_(size) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return descend(); }
  bool start_array(std::size_t /*size*/) override { return descend(); }
  bool end_object() override { return ascend(); }
  bool end_array() override { return ascend(); }

  bool key(string_t& name) override {
    // A bad merge can leave a key twice, and the parser would quietly take the second.
    if (!keys_.back().insert(name).second)
      refuse(fmt::format(R"(has the key "{}" twice in one object)", name));
    return true;
  }

  bool parse_error(std::size_t place, const std::string& /*token*/,
                   const Json::exception& error) override {
    if (place > size_) refuse("is cut short: the JSON ends in the middle");
    const std::string message = error.what();  // "[json.exception.ID] MESSAGE"
    refuse("is not valid JSON:" + message.substr(message.find(']') + 1));
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    constexpr std::size_t kLongest = 400;  // It may quote the file.
    throw InputError(fmt::format("{}: {}", path_, printable(cause.substr(0, kLongest))));
  }

 private:
  bool count() {
    if (++values_ > kMostValues) refuse(fmt::format("has more than {} values", kMostValues));
    return true;
  }

  bool descend() {
    if (keys_.size() == kMostDepth) refuse(fmt::format("is nested more than {} deep", kMostDepth));
    keys_.emplace_back();
    return count();
  }

  bool ascend() {
    keys_.pop_back();
    return true;
  }

  const std::string& path_;
  std::size_t size_;
  std::size_t values_ = 0;
  std::vector<std::set<std::string>> keys_;  // Of each value that is open.
};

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

/// Masks the commands, source lines and messages of a baseline or a result, which an earlier
/// release stored as they were. Returns whether that changed any.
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

}  // namespace

JsonFile parse_json_file(const std::filesystem::path& path, const std::string& text) {
  Inspection inspection(path.native(), text.size());
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) inspection.refuse("is empty");
  // The parser would take it for the end, and pass over whatever follows.
  if (text.find('\0') != std::string::npos)
    inspection.refuse("is not valid JSON: it has a null byte");
  Json::sax_parse(text, &inspection);
  return {.path = path, .document = Json::parse(text)};
}

JsonFile read_json_file(const std::filesystem::path& path) {
  JsonFile file = parse_json_file(path, read_text_file(path, kMostJsonMiB));
  file.has_secrets = mask_stored_secrets(file.document);
  return file;
}

}  // namespace peakgate
