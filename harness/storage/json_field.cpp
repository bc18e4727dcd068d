#include "storage/json_field.h"

#include <fmt/format.h>

#include <climits>
#include <cmath>
#include <set>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace peakgate {

Json read_json_file(const std::filesystem::path& path) {
  constexpr int kMaxDepth = 64;
  const auto refuse = [&](const std::string& cause) {
    return InputError(fmt::format("{}: {}", path.string(), printable(cause)));
  };
  const std::string text = read_text_file(path);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) throw refuse("is empty");

  // A bad merge can leave a key twice, and the parser would quietly take the second.
  std::vector<std::set<std::string>> keys;
  const auto inspect = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > kMaxDepth) throw refuse(fmt::format("is nested more than {} deep", kMaxDepth));
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(value.get<std::string>()).second) {
      throw refuse(fmt::format("has the key {} twice in one object", value.dump()));
    }
    return true;
  };
  try {
    return Json::parse(text, inspect);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    if (syntax != nullptr && syntax->byte > text.size()) {
      throw refuse("is cut short: the JSON ends in the middle");
    }
    const std::string message = error.what();  // "[json.exception.ID] MESSAGE"
    throw refuse("is not valid JSON:" + message.substr(message.find(']') + 1));
  }
}

JsonField JsonField::operator[](const std::string& key) const {
  if (!value_->is_object()) refuse("must be an object");
  const auto found = value_->find(key);
  if (found == value_->end()) refuse(fmt::format("has no '{}'", key));
  return {*found, file_, place_.empty() ? key : place_ + "." + key};
}

std::optional<JsonField> JsonField::find(const std::string& key) const {
  if (!value_->contains(key) || value_->at(key).is_null()) return std::nullopt;
  return (*this)[key];
}

std::vector<JsonField> JsonField::items() const {
  if (!value_->is_array()) refuse("must be an array");
  std::vector<JsonField> items;
  for (const Json& item : *value_) {
    items.push_back({item, file_, fmt::format("{}[{}]", place_, items.size())});
  }
  return items;
}

std::vector<std::pair<std::string, JsonField>> JsonField::members() const {
  if (!value_->is_object()) refuse("must be an object");
  std::vector<std::pair<std::string, JsonField>> members;
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    members.emplace_back(printable(member.key()),
                         JsonField(*member, file_, place_ + "." + member.key()));
  }
  return members;
}

std::string JsonField::text() const {
  if (!value_->is_string()) refuse("must be a string");
  return printable(value_->get<std::string>());
}

double JsonField::number() const {
  if (!value_->is_number()) refuse("must be a number");
  return value_->get<double>();
}

std::int64_t JsonField::count() const {
  const double value = value_->is_number() ? value_->get<double>() : -1;
  if (value < 0 || value > 0x1p53 || value != std::floor(value)) {
    refuse("must be a whole number from 0 to 2^53");
  }
  return static_cast<std::int64_t>(value);
}

int JsonField::index() const {
  if (count() > INT_MAX) refuse("is too large");
  return static_cast<int>(count());
}

std::int64_t JsonField::integer() const {
  if (!value_->is_number_integer()) refuse("must be a whole number");
  return value_->get<std::int64_t>();
}

bool JsonField::flag() const {
  if (!value_->is_boolean()) refuse("must be true or false");
  return value_->get<bool>();
}

std::map<std::string, std::string> JsonField::texts() const {
  std::map<std::string, std::string> texts;
  for (const auto& [key, value] : members()) texts[key] = value.text();
  return texts;
}

void require_format(const JsonField& root, const std::string& kind, std::int64_t newest) {
  if (!root.find("format")) {
    throw InputError(fmt::format("{}: is not a {}: it has no 'format'", root.file(), kind));
  }
  const std::int64_t format = root["format"].count();
  if (format > newest) {
    throw NewerFormatError(fmt::format(
        "{}: has the newer format {}, and this peakgate reads format {}; upgrade peakgate",
        root.file(), format, newest));
  }
  if (format < 1) root["format"].refuse("must be at least 1");
}

void JsonField::refuse(const std::string& complaint) const {
  throw InputError(
      printable(fmt::format("{}: {} {}", file_, place_.empty() ? "the file" : place_, complaint)));
}

}  // namespace peakgate
