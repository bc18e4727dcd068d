// Turns the stacks of a record into places in the source.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "analysis/site.h"
#include "runner/symbols.h"

namespace peakgate {

/// A frame as the probe knows it.
struct RawFrame {
  std::string file;  // A Python source, or a program or library.
  std::uint64_t place = 0;
  std::string function;
  bool is_native = false;

  auto operator<=>(const RawFrame&) const = default;
};

/// The symbols and source lines that the processes of one run share.
class Origins {
 public:
  /// `folder` is where the program ran; empty for the current folder.
  explicit Origins(std::filesystem::path folder);

  struct Call;
  /// The same for equal frames.
  Call* call_at(RawFrame frame);

  /// `calls` is innermost first, and not empty. The result may outlive this.
  std::shared_ptr<const Origin> origin_of(std::vector<Call*> calls);

 private:
  class Code;

  /// Without its indentation or any secret. Empty if the file cannot be read.
  std::string text_of(const Frame& frame);
  void find_place(const std::vector<Frame>& stack, Origin& origin);

  std::shared_ptr<Code> code_;
  std::map<std::string, std::vector<std::string>> lines_;
};

}  // namespace peakgate
