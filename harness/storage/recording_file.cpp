#include "storage/recording_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "storage/json_field.h"
#include "storage/pool_json.h"
#include "storage/recording_fields.h"
#include "support/files.h"

namespace peakgate {
namespace recording {
namespace {

/// Beyond any real figure, and safe to add up.
constexpr std::int64_t kLargest = std::int64_t{1} << 53;

/// What measurement.h promises of a trace, on which the analysis indexes without checks.
void require_sound(const Trace& trace, const JsonField& field) {
  const auto require = [&](bool holds, const char* key) {
    if (!holds) field[key].refuse("do not fit the rest of the trace");
  };
  std::size_t next = 0;
  int epoch = 0;
  for (std::size_t i = 0; i < trace.stretches.size(); ++i) {
    const Stretch& stretch = trace.stretches[i];
    require(stretch.first == next && next < stretch.last &&
                stretch.last <= trace.intervals.size() && stretch.epoch >= epoch &&
                stretch.epoch <= epoch + (i == 0 ? 0 : 1),
            "stretches");
    std::int64_t steps = 0;
    for (; next < stretch.last; ++next) {
      steps += trace.intervals[next].steps;
      require(trace.intervals[next].stretch == i && trace.intervals[next].steps >= 0 &&
                  steps <= stretch.steps,
              "intervals");
    }
    require(steps == stretch.steps, "stretches");
    for (const auto& [pool, by_birth] : stretch.held) {
      require(by_birth.empty() || by_birth.rbegin()->first <= i, "stretches");
    }
    epoch = stretch.epoch;
  }
  require(next > 0 && next == trace.intervals.size(), "intervals");
  for (const auto& [pool, readings] : trace.pools) require(readings.size() == next, "pools");
  for (const auto& [pool, step] : trace.peak_steps) {
    const auto is_sound = [&, &modules = step.modules](const StepTensor& one) {
      return one.module < modules.size() && one.bytes > 0 && one.bytes <= Bytes{1} << 40 &&
             one.born >= 0 && (one.died == 0 || one.died > one.born);
    };
    require(step.tensors.size() <= 1 << 20 && std::ranges::all_of(step.tensors, is_sound),
            "peak_steps");
  }
  require(std::ranges::is_sorted(trace.censuses, {}, &Census::interval) &&
              (trace.censuses.empty() || trace.censuses.back().interval < next),
          "site_counts");
}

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

/// Reads one run, once it has that run's tables of frames and origins.
class Reader {
 public:
  void read_tables(const JsonField& run) {
    const auto frames = std::make_shared<std::vector<Frame>>();
    read(run["frames"], *frames);
    for (const JsonField& field : run["origins"].items()) {
      StoredOrigin stored;
      read(field, stored);
      const auto is_absent = [&](std::size_t number) { return number >= frames->size(); };
      if (is_absent(stored.place) || std::ranges::any_of(stored.stack, is_absent))
        field.refuse("names a frame that is not there");
      origins_.push_back(std::make_shared<Origin>(Origin{
          (*frames)[stored.place], stored.source, [frames, numbers = std::move(stored.stack)] {
            std::vector<Frame> stack;
            stack.reserve(numbers.size());
            for (const std::size_t number : numbers) stack.push_back((*frames)[number]);
            return stack;
          }}));
    }
  }

  template <typename T>
  void read(const JsonField& field, T& value) {
    if constexpr (std::is_enum_v<T>) {
      const auto word = std::ranges::find(kWords<T>, field.text());
      if (word == kWords<T>.end()) field.refuse("is not one of its words");
      value = static_cast<T>(word - kWords<T>.begin());
    } else if constexpr (std::is_unsigned_v<T>) {
      value = field.bits();  // A digest, or an index that is checked later.
    } else if constexpr (std::is_integral_v<T>) {
      const std::int64_t number = field.integer();
      if (!std::in_range<T>(number) || std::abs(number) > kLargest) field.refuse("is out of range");
      value = static_cast<T>(number);
    } else if constexpr (Map<T>) {
      for (const auto& [key, member] : field.members())
        read(member, value[key_of<typename T::key_type>(key, member)]);
    } else {
      for_each_field<T>(
          [&](const char* key, const auto& place) { read(field[key], std::invoke(place, value)); });
      if constexpr (std::is_same_v<T, Trace>) require_sound(value, field);
    }
  }

  static void read(const JsonField& field, bool& value) { value = field.flag(); }
  static void read(const JsonField& field, std::string& value) { value = field.text(); }

  static void read(const JsonField& field, std::set<int>& value) {
    for (const JsonField& item : field.items()) value.insert(item.index());
  }

  void read(const JsonField& field, Mapped& value) {
    const std::vector<JsonField> items = field.items();
    if (items.size() != value.size()) field.refuse("has the wrong length");
    for (std::size_t i = 0; i < items.size(); ++i) read(items[i], value.at(i));
  }

  void read(const JsonField& field, std::shared_ptr<const Origin>& value) {
    if (std::cmp_greater_equal(field.count(), origins_.size())) field.refuse("names no origin");
    value = origins_[field.count()];
  }

  template <typename T>
  void read(const JsonField& field, std::optional<T>& value) {
    if (!field.is_null()) read(field, value.emplace());
  }

  template <typename T>
  void read(const JsonField& field, std::vector<T>& items) {
    if constexpr (kHasColumns<T>) {
      items.resize(field[std::get<0>(kFields<T>).key].items().size());
      for_each_field<T>([&](const char* key, const auto& place) {
        const std::vector<JsonField> column = field[key].items();
        if (column.size() != items.size()) field[key].refuse("must be as long as the others");
        for (std::size_t i = 0; i < column.size(); ++i)
          read(column[i], std::invoke(place, items[i]));
      });
    } else {
      for (const JsonField& item : field.items()) read(item, items.emplace_back());
    }
  }

 private:
  template <typename Key>
  static Key key_of(const std::string& text, const JsonField& field) {
    if constexpr (std::is_same_v<Key, std::string>) {
      return text;
    } else {
      Key number{};
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (error != std::errc() || *end != '\0') field.refuse("must be named by a number");
      return number;
    }
  }

  std::vector<std::shared_ptr<const Origin>> origins_;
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

std::filesystem::path recording_path(const std::filesystem::path& path) {
  std::error_code absent;
  return is_regular_file(path, absent) || path.extension() == ".gz" ? path : path / kRecordingName;
}

Recording read_recording(const std::filesystem::path& path) {
  const JsonFile file = parse_json_file(path, read_gzip_file(path, kMostJsonMiB));
  const JsonField root(file);
  const std::optional<JsonField> kind = root.find("kind");
  if (!kind || kind->text() != kRecordingMark) root.refuse("is not a recording");
  require_format(root, "recording", recording::kFormat);
  read_pool_table(root);
  Recording whole;
  recording::Reader().read(root["provenance"], whole.provenance);
  for (const JsonField& field : root["runs"].items()) {
    recording::Reader reader;
    RecordedRun& run = whole.runs.emplace_back(RecordedRun{.purpose = field["purpose"].text()});
    reader.read_tables(field);
    reader.read(field["job"], run.job);
    reader.read(field["measurement"], run.measurement);
    if (run.measurement.processes.size() > kMostProcesses) field.refuse("has too many processes");
  }
  return whole;
}

}  // namespace peakgate
