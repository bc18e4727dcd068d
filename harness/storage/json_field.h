#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "storage/json_text.h"

namespace peakgate {

/// Throws InputError, naming the file and the cause.
Json read_json_file(const std::filesystem::path& path);

/// A value in a JSON file that knows where it is. Each accessor checks the type, and throws an
/// InputError that names the file and the place. The document must outlive it.
class JsonField {
 public:
  JsonField(const Json& document, const std::filesystem::path& file)
      : JsonField(document, file.string(), "") {}

  JsonField operator[](const std::string& key) const;
  [[nodiscard]] std::vector<JsonField> items() const;
  [[nodiscard]] std::vector<std::pair<std::string, JsonField>> members() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] double number() const;
  /// A whole number from 0 to 2^53.
  [[nodiscard]] std::int64_t count() const;

  [[noreturn]] void refuse(const std::string& complaint) const;

 private:
  JsonField(const Json& value, std::string file, std::string place)
      : value_(&value), file_(std::move(file)), place_(std::move(place)) {}

  const Json* value_;
  std::string file_;
  std::string place_;
};

}  // namespace peakgate
