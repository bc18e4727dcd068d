// Fills in {NAME} in a command, a variable or a setting.
#pragma once

#include <string>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

bool is_placeholder_name(std::string_view name);

/// `${NAME}` is a shell's, and stays. Its methods throw InputError.
class Placeholders {
 public:
  /// What is `varied` wins over what is `listed`. Only if it is given, as by `fit`, is an unknown
  /// name refused, and {{NAME}} taken for the text {NAME}.
  Placeholders(const std::optional<Environment>& varied, Environment listed);

  std::string fill(const std::string& text) { return fill(text, /*is_script=*/false); }

  /// A word that a shell might read as a script takes only values that mean nothing to one.
  std::vector<std::string> fill(std::vector<std::string> command);

  [[nodiscard]] const Environment& used() const { return used_; }

 private:
  std::string fill(const std::string& text, bool is_script);

  Environment values_;
  Environment used_;
  bool is_strict_;
};

}  // namespace peakgate
