#include "runner/origins.h"

#include <fstream>
#include <utility>

#include "runner/user_code.h"
#include "support/secrets.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

std::vector<std::string> read_lines(const fs::path& file) {
  constexpr std::uintmax_t kLargest = 16 << 20;
  std::vector<std::string> lines;
  if (std::error_code absent; fs::file_size(file, absent) > kLargest) return lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

void tidy(Frame& frame) {
  static const fs::path working_folder = fs::current_path();
  const fs::path file = fs::path(frame.file).lexically_normal();
  const fs::path relative = file.lexically_relative(working_folder);
  const bool is_inside = !relative.empty() && *relative.begin() != "..";
  frame.file = printable((is_inside ? relative : file).string());
  frame.function = printable(frame.function);
  frame.module = printable(fs::path(frame.module).filename().string());
}

}  // namespace

struct Origins::Call {
  const RawFrame* raw = nullptr;
  bool is_bare_library = false;  // So it is not the user's, whatever its symbol says.
  std::vector<Frame> frames;     // Empty until they are wanted.
};

class Origins::Code {
 public:
  explicit Code(fs::path folder) : folder_(std::move(folder)) {}

  Call* call_at(RawFrame frame) {
    const auto [found, is_new] = calls_.try_emplace(std::move(frame));
    auto& [raw, call] = *found;
    if (!is_new) return &call;
    call.raw = &raw;
    call.is_bare_library =
        raw.is_native && is_in_library_folder(raw.file) && !symbols_.has_lines(raw.file);
    return &call;
  }

  std::vector<Frame> frames_of(const std::vector<Call*>& calls, bool with_bare_libraries) {
    std::vector<Frame> stack;
    for (Call* call : calls) {
      if (call->is_bare_library && !with_bare_libraries) continue;
      if (call->frames.empty()) call->frames = read(*call->raw);
      stack.insert(stack.end(), call->frames.begin(), call->frames.end());
    }
    return stack;
  }

 private:
  /// Python 3.8 and some compilers name a source file by a path from the program's folder.
  [[nodiscard]] std::string located(const std::string& file) const {
    std::error_code absent;
    const bool is_there = !file.starts_with('/') && fs::is_regular_file(folder_ / file, absent);
    return is_there ? (folder_ / file).string() : file;
  }

  std::vector<Frame> read(const RawFrame& raw) {
    if (!raw.is_native)
      return {{located(raw.file), static_cast<int>(raw.place % (1U << 31)), raw.function}};
    std::vector<Frame> frames;
    for (const SourceFrame& frame : symbols_.frames_at(raw.file, raw.place)) {
      frames.push_back({located(frame.file), frame.line, frame.function, raw.file});
    }
    return frames;
  }

  fs::path folder_;
  Symbols symbols_;
  std::map<RawFrame, Call> calls_;
};

Origins::Origins(fs::path folder) : code_(std::make_shared<Code>(std::move(folder))) {}

Origins::Call* Origins::call_at(RawFrame frame) { return code_->call_at(std::move(frame)); }

std::shared_ptr<const Origin> Origins::origin_of(std::vector<Call*> calls) {
  Origin origin;
  const std::vector<Frame> likely = code_->frames_of(calls, /*with_bare_libraries=*/false);
  find_place(likely, origin);
  if (likely.empty() || !outranks_libraries(origin.place)) {
    find_place(code_->frames_of(calls, /*with_bare_libraries=*/true), origin);
  }
  tidy(origin.place);
  origin.stack = [code = code_, all = std::move(calls)] {
    std::vector<Frame> stack = code->frames_of(all, /*with_bare_libraries=*/true);
    for (Frame& frame : stack) tidy(frame);
    return stack;
  };
  return std::make_shared<Origin>(std::move(origin));
}

void Origins::find_place(const std::vector<Frame>& stack, Origin& origin) {
  for (std::span<const Frame> rest = stack; !rest.empty();) {
    const Frame& place = users_frame(rest);
    origin.place = place;
    origin.source = text_of(place);
    // A constructor that the compiler wrote has its class's line, and the caller's says more.
    const bool is_class =
        origin.source.starts_with("struct ") || origin.source.starts_with("class ");
    if (place.module.empty() || !is_class) return;
    rest = rest.subspan(&place - rest.data() + 1);
  }
}

std::string Origins::text_of(const Frame& frame) {
  constexpr std::size_t kLongest = 160;
  if (!lines_.contains(frame.file)) lines_[frame.file] = read_lines(frame.file);
  const std::vector<std::string>& lines = lines_[frame.file];
  if (frame.line < 1 || frame.line > std::ssize(lines)) return "";
  const std::string& line = lines[frame.line - 1];
  const std::size_t first = line.find_first_not_of(" \t\r");
  if (first == std::string::npos) return "";
  const std::size_t length = line.find_last_not_of(" \t\r") + 1 - first;
  return printable(masked_source(std::string_view(line).substr(first, length), kLongest));
}

}  // namespace peakgate
