#include "storage/json_field.h"

#include <fmt/format.h>

#include <climits>
#include <cmath>

#include "support/error.h"
#include "support/text.h"

namespace peakgate {

namespace {

/// The way from `from` down to `wanted`, as in ".runs[0].name". Only a complaint needs it.
// NOLINTNEXTLINE(misc-no-recursion): the reader limits the depth.
std::optional<std::string> way_to(const Json* wanted, const Json& from) {
  if (&from == wanted) return "";
  if (!from.is_structured()) return std::nullopt;
  for (auto item = from.begin(); item != from.end(); ++item) {
    const std::optional<std::string> rest = way_to(wanted, *item);
    if (!rest) continue;
    return (from.is_object() ? "." + item.key() : fmt::format("[{}]", item - from.begin())) + *rest;
  }
  return std::nullopt;
}

}  // namespace

JsonField JsonField::operator[](const std::string& key) const {
  if (!value_->is_object()) refuse("must be an object");
  const auto found = value_->find(key);
  if (found == value_->end()) refuse(fmt::format("has no '{}'", key));
  return {*found, *file_};
}

std::optional<JsonField> JsonField::find(const std::string& key) const {
  if (!value_->contains(key) || value_->at(key).is_null()) return std::nullopt;
  return (*this)[key];
}

std::vector<JsonField> JsonField::items() const {
  if (!value_->is_array()) refuse("must be an array");
  std::vector<JsonField> items;
  items.reserve(value_->size());
  for (const Json& item : *value_) items.push_back({item, *file_});
  return items;
}

std::vector<std::pair<std::string, JsonField>> JsonField::members() const {
  if (!value_->is_object()) refuse("must be an object");
  std::vector<std::pair<std::string, JsonField>> members;
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    members.emplace_back(printable(member.key()), JsonField(*member, *file_));
  }
  return members;
}

std::string JsonField::text() const { return printable(word()); }

std::string JsonField::word() const {
  if (!value_->is_string()) refuse("must be a string");
  return value_->get<std::string>();
}

double JsonField::number() const {
  if (!value_->is_number()) refuse("must be a number");
  if (std::abs(value_->get<double>()) > 0x1p53) refuse("is too large");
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
  if (std::abs(value_->get<double>()) > 0x1p62) refuse("is too large");
  return value_->get<std::int64_t>();
}

std::uint64_t JsonField::bits() const {
  if (!value_->is_number_unsigned()) refuse("must be a whole number from 0 to 2^64 - 1");
  return value_->get<std::uint64_t>();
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
  std::string place = way_to(value_, file_->document).value_or("");
  if (place.starts_with('.')) place.erase(0, 1);
  throw InputError(
      printable(fmt::format("{}: {} {}", file(), place.empty() ? "the file" : place, complaint)));
}

}  // namespace peakgate
