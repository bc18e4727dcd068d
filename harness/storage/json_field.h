#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "storage/json_file.h"

namespace peakgate {

/// A value in a JSON file that knows where it is. Each accessor checks the type, and throws an
/// InputError that names the file and the place. The file must outlive it.
class JsonField {
 public:
  explicit JsonField(const JsonFile& file) : JsonField(file.document, file) {}

  JsonField operator[](const std::string& key) const;
  /// Empty if this is no object, or the key is absent or null.
  [[nodiscard]] std::optional<JsonField> find(const std::string& key) const;
  [[nodiscard]] std::vector<JsonField> items() const;
  [[nodiscard]] std::vector<std::pair<std::string, JsonField>> members() const;
  /// Printable.
  [[nodiscard]] std::string text() const;
  /// A command's argument, as it is. Show it only through shell_line.
  [[nodiscard]] std::string word() const;
  [[nodiscard]] double number() const;
  /// A whole number from 0 to 2^53.
  [[nodiscard]] std::int64_t count() const;
  /// A whole number from 0 to 2^31 - 1.
  [[nodiscard]] int index() const;
  [[nodiscard]] std::int64_t integer() const;
  /// A whole number from 0 to 2^64 - 1.
  [[nodiscard]] std::uint64_t bits() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] bool is_null() const { return value_->is_null(); }
  /// An object of strings.
  [[nodiscard]] std::map<std::string, std::string> texts() const;

  /// An array's items, each passed through `read`.
  template <typename Read>
  [[nodiscard]] auto each(Read read) const {
    std::vector<std::invoke_result_t<Read, const JsonField&>> values;
    for (const JsonField& item : items()) values.push_back(std::invoke(read, item));
    return values;
  }

  /// A member passed through `read`, or the empty value if it is absent or null.
  template <typename Read>
  [[nodiscard]] auto or_empty(const std::string& key, Read read) const {
    const std::optional<JsonField> member = find(key);
    return member ? std::invoke(read, *member) : std::invoke_result_t<Read, const JsonField&>{};
  }

  /// As each(), for a member that may be absent.
  template <typename Read>
  [[nodiscard]] auto each_of(const std::string& key, Read read) const {
    return or_empty(key, [&](const JsonField& array) { return array.each(read); });
  }

  [[nodiscard]] const std::string& file() const { return file_->path; }

  [[noreturn]] void refuse(const std::string& complaint) const;

 private:
  JsonField(const Json& value, const JsonFile& file) : value_(&value), file_(&file) {}

  const Json* value_;
  const JsonFile* file_;
};

/// Throws InputError unless the file has a format from 1 to `newest`. `kind` names what it should
/// be.
void require_format(const JsonField& root, const std::string& kind, std::int64_t newest);

}  // namespace peakgate
