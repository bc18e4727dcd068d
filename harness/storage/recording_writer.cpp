#include <fmt/format.h>

#include "storage/json_file.h"
#include "storage/pool_json.h"
#include "storage/recording_fields.h"
#include "support/files.h"

namespace peakgate {
namespace recording {
namespace {

template <typename T>
concept Map = requires { typename T::mapped_type; };

/// Turns one run into JSON, and gathers its tables of frames and origins on the way.
class Writer {
 public:
  template <typename T>
  Json operator()(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return kWords<T>.at(static_cast<std::size_t>(value));
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      return value;
    } else if constexpr (Map<T>) {
      Json members = Json::object();
      for (const auto& [key, member] : value) members[fmt::to_string(key)] = (*this)(member);
      return members;
    } else if constexpr (std::ranges::range<T>) {
      return list(value);
    } else {
      Json members = Json::object();
      for_each_field<T>([&](const char* key, const auto& place) {
        members[key] = (*this)(std::invoke(place, value));
      });
      return members;
    }
  }

  template <typename T>
  Json operator()(const std::optional<T>& value) {
    return value ? (*this)(*value) : Json();
  }

  Json operator()(const std::shared_ptr<const Origin>& origin) {
    const auto [found, is_new] = origin_numbers_.try_emplace(origin.get(), origins.size());
    if (!is_new) return found->second;
    origins.push_back({.place = number_of(origin->place), .source = origin->source});
    for (const Frame& frame : origin->stack()) origins.back().stack.push_back(number_of(frame));
    return found->second;
  }

  std::vector<Frame> frames;
  std::vector<StoredOrigin> origins;

 private:
  Json array(const auto& items, const auto& place) {
    Json all = Json::array();
    for (const auto& item : items) all.push_back((*this)(std::invoke(place, item)));
    return all;
  }

  template <typename List>
  Json list(const List& items) {
    using Item = List::value_type;
    if constexpr (kHasColumns<Item>) {
      Json columns = Json::object();
      for_each_field<Item>(
          [&](const char* key, const auto& place) { columns[key] = array(items, place); });
      return columns;
    } else {
      return array(items, std::identity());
    }
  }

  std::size_t number_of(const Frame& frame) {
    const auto [found, is_new] = frame_numbers_.try_emplace(
        {frame.line, frame.function, frame.file, frame.module}, frames.size());
    if (is_new) frames.push_back(frame);
    return found->second;
  }

  std::map<std::tuple<int, std::string, std::string, std::string>, std::size_t> frame_numbers_;
  std::map<const Origin*, std::size_t> origin_numbers_;
};

}  // namespace
}  // namespace recording

void RecordingWriter::add(const RecordedRun& run) {
  // A value takes two bytes or more, so this also keeps within the reader's count of values.
  constexpr std::size_t kMostBytes = std::size_t{60} << 20;
  if (is_too_large_) return;
  recording::Writer write;
  Json json = {{"job", write(run.job)}, {"purpose", run.purpose}};
  json["measurement"] = write(run.measurement);
  json["origins"] = write(write.origins);
  json["frames"] = write(write.frames);
  runs_ += (runs_.empty() ? "\n" : ",\n") + to_compact_text(json);
  is_too_large_ = runs_.size() > kMostBytes;
  if (is_too_large_) runs_ = std::string();
}

bool RecordingWriter::write(const std::filesystem::path& file, const Provenance& provenance) const {
  if (is_too_large_) return false;
  const std::string text = fmt::format(
      "{{\"format\":{},\"kind\":\"{}\",\"provenance\":{},\"pools\":{},\"runs\":[{}]}}\n",
      recording::kFormat, kRecordingMark, to_compact_text(recording::Writer()(provenance)),
      to_compact_text(pool_table_to_json()), runs_);
  write_file_atomically(file, gzipped(text, kRecordingMark));
  return true;
}

}  // namespace peakgate
