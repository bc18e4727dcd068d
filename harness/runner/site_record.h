#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/measurement.h"
#include "record/layout.h"
#include "runner/symbols.h"

namespace peakgate {

/// The symbols and source lines that the processes of one run share.
class Code {
 public:
  /// `folder` is where the program ran; empty for the current folder.
  explicit Code(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Python 3.8 and some compilers name a source file by a path from the program's folder.
  [[nodiscard]] std::string located(const std::string& file) const;

  std::vector<Frame> frames_at(const std::string& module, std::uint64_t return_offset);

  /// Without its indentation. Empty if the file cannot be read.
  std::string text_of(const Frame& frame);

 private:
  std::filesystem::path folder_;
  Symbols symbols_;
  std::map<std::string, std::vector<std::string>> lines_;
};

/// The stacks and censuses in one process's log. Each `add` returns false for a damaged entry.
class SiteRecord {
 public:
  bool add(const record::FileEntry& entry);
  bool add(const record::FrameEntry& entry);
  bool add(const record::CallEntry& entry);
  bool add(const record::StackEntry& entry);
  bool add(const record::SiteEntry& entry);
  void begin_census(std::size_t sample);

  /// `first_stretch` is the probe's number for the trace's first.
  [[nodiscard]] std::vector<Census> censuses(const Trace& trace, std::uint32_t first_stretch,
                                             Code& code) const;

 private:
  struct Stack {
    std::vector<std::uint32_t> frames;
    std::uint64_t digest = 0;
  };
  struct Count {
    std::size_t sample = 0;
    std::vector<record::SiteEntry> sites;
  };
  using FrameCache = std::map<std::uint32_t, std::vector<Frame>>;

  [[nodiscard]] std::shared_ptr<const Origin> origin_of(const Stack& stack, Code& code,
                                                        FrameCache& cache) const;

  std::vector<std::string> files_;
  std::vector<record::FrameEntry> frames_;
  std::vector<std::uint32_t> calls_;
  std::vector<Stack> stacks_;
  std::vector<Count> counts_;
};

}  // namespace peakgate
