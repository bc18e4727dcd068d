#include "runner/site_record.h"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "runner/process_record.h"
#include "runner/user_code.h"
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

void tidy(Frame& frame, const fs::path& working_folder) {
  const fs::path file = fs::path(frame.file).lexically_normal();
  const fs::path relative = file.lexically_relative(working_folder);
  const bool is_inside = !relative.empty() && *relative.begin() != "..";
  frame.file = printable((is_inside ? relative : file).string());
  frame.function = printable(frame.function);
  frame.module = printable(fs::path(frame.module).filename().string());
}

Life life_in(const Trace& trace, std::size_t born, std::size_t released) {
  const Stretch& last = trace.stretches[released];
  const bool is_at_exit =
      trace.intervals[last.last - 1].place == Interval::Place::kTeardown && last.steps == 0;
  return {.born = trace.stretches[born].phase,
          .released = is_at_exit ? "exit" : last.phase,
          .epochs = is_at_exit ? 0 : last.epoch - trace.stretches[born].epoch};
}

}  // namespace

std::string Code::located(const std::string& file) const {
  std::error_code absent;
  return fs::is_regular_file(folder_ / file, absent) ? (folder_ / file).string() : file;
}

std::vector<Frame> Code::frames_at(const std::string& module, std::uint64_t return_offset) {
  std::vector<Frame> frames;
  for (const SourceFrame& frame : symbols_.frames_at(module, return_offset)) {
    frames.push_back({located(frame.file), frame.line, frame.function, module});
  }
  return frames;
}

std::string Code::text_of(const Frame& frame) {
  constexpr std::size_t kLongest = 160;
  if (!lines_.contains(frame.file)) lines_[frame.file] = read_lines(frame.file);
  const std::vector<std::string>& lines = lines_[frame.file];
  if (frame.line < 1 || frame.line > std::ssize(lines)) return "";
  const std::string& line = lines[frame.line - 1];
  const std::size_t first = line.find_first_not_of(" \t\r");
  if (first == std::string::npos) return "";
  return printable(
      line.substr(first, std::min(kLongest, line.find_last_not_of(" \t\r") + 1 - first)));
}

bool SiteRecord::add(const record::FileEntry& entry) {
  const auto path = entry.path;
  files_.emplace_back(path.data(), strnlen(path.data(), path.size()));
  return true;
}

bool SiteRecord::add(const record::FrameEntry& entry) {
  frames_.push_back(entry);
  return entry.file - 1 < files_.size();
}

bool SiteRecord::add(const record::CallEntry& entry) {
  calls_.push_back(entry.frame);
  return entry.frame - 1 < frames_.size();
}

bool SiteRecord::add(const record::StackEntry& entry) {
  stacks_.push_back({.frames = std::exchange(calls_, {}), .digest = entry.digest});
  return true;
}

bool SiteRecord::add(const record::SiteEntry& entry) {
  if (counts_.empty() || entry.stack - 1 >= stacks_.size()) return false;
  if (!stacks_[entry.stack - 1].frames.empty()) counts_.back().sites.push_back(entry);
  return true;
}

void SiteRecord::begin_census(std::size_t sample) { counts_.push_back({.sample = sample}); }

std::vector<Census> SiteRecord::censuses(const Trace& trace, std::uint32_t first_stretch,
                                         Code& code) const {
  std::map<std::pair<std::uint32_t, record::Slot>, Life> lives;  // The latest is the longest.
  for (const Count& count : counts_) {
    for (const record::SiteEntry& site : count.sites) {
      const std::uint32_t born = site.born - first_stretch;
      const std::uint32_t released = site.released - first_stretch;
      if (!site.has_life || born > released || released >= trace.stretches.size()) continue;
      lives[{site.stack, site.slot}] = life_in(trace, born, released);
    }
  }
  std::vector<std::shared_ptr<const Origin>> origins(stacks_.size());
  FrameCache cache;
  std::vector<Census> censuses;
  for (const Count& count : counts_) {
    if (count.sample >= trace.intervals.size()) break;
    Census& census = censuses.emplace_back(Census{.interval = count.sample});
    for (const record::SiteEntry& site : count.sites) {
      std::shared_ptr<const Origin>& origin = origins[site.stack - 1];
      if (!origin) origin = origin_of(stacks_[site.stack - 1], code, cache);
      const auto life = lives.find({site.stack, site.slot});
      census.pools[pool_name(site.slot)].push_back(
          {.origin = origin,
           .is_estimate = site.is_estimate,
           .life = life == lives.end() ? std::nullopt : std::optional(life->second),
           .step_peak = site.step_peak,
           .fullest_step = site.fullest_step,
           .last_step = site.last_step,
           .later_peak = site.later_peak,
           .now = site.now});
    }
  }
  return censuses;
}

std::shared_ptr<const Origin> SiteRecord::origin_of(const Stack& stack, Code& code,
                                                    FrameCache& cache) const {
  Origin origin{.digest = stack.digest};
  for (const std::uint32_t id : stack.frames) {
    const record::FrameEntry& entry = frames_[id - 1];
    const std::string& file = files_[entry.file - 1];
    std::vector<Frame>& frames = cache[id];
    if (frames.empty() && entry.is_native) frames = code.frames_at(file, entry.place);
    if (frames.empty()) {
      frames = {{code.located(file), static_cast<int>(entry.place), text_of(entry.function)}};
    }
    origin.stack.insert(origin.stack.end(), frames.begin(), frames.end());
  }
  for (std::span<const Frame> rest = origin.stack; !rest.empty();) {
    const Frame& place = users_frame(rest);
    origin.place = place;
    origin.source = code.text_of(place);
    // A constructor that the compiler wrote has its class's line, and the caller's says more.
    if (place.module.empty() ||
        !(origin.source.starts_with("struct ") || origin.source.starts_with("class ")))
      break;
    rest = rest.subspan(&place - rest.data() + 1);
  }
  static const fs::path working_folder = fs::current_path();
  tidy(origin.place, working_folder);
  for (Frame& frame : origin.stack) tidy(frame, working_folder);
  return std::make_shared<Origin>(std::move(origin));
}

}  // namespace peakgate
