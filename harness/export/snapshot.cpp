#include "export/snapshot.h"

#include <algorithm>
#include <ranges>
#include <string_view>

#include "analysis/peak/kinds.h"

namespace peakgate {
namespace {

/// Protocol 2, and only the few of its codes that the viewer's own reader knows. Python's pickler
/// is not used, so that a C++ program's snapshot needs no Python.
class Pickle {
 public:
  void put(std::int64_t number) {
    bytes_ += "\x8a\x08";
    put_raw(number, 8);
  }
  void put(std::string_view text) {
    bytes_ += 'X';
    put_raw(text.size(), 4);
    bytes_ += text;
  }
  void put(const std::invocable auto& write) { write(); }

  /// Keys and values in turn. A value may be a function that writes it.
  void dict(const auto&... items) {
    bytes_ += "}(";
    (put(items), ...);
    bytes_ += 'u';
  }

  void list(const auto& write_items) {
    bytes_ += "](";
    write_items();
    bytes_ += 'e';
  }

  /// Writes the value the first time, and a reference to it after that.
  void shared(const void* key, const auto& write) {
    const auto [known, is_new] = memo_.try_emplace(key, memo_.size());
    if (is_new) write();
    bytes_ += is_new ? 'r' : 'j';
    put_raw(known->second, 4);
  }

  std::string finish() { return std::move(bytes_) + '.'; }

 private:
  void put_raw(std::uint64_t number, int size) {
    for (int i = 0; i < size; ++i) bytes_ += static_cast<char>(number >> (8 * i));
  }

  std::string bytes_ = "\x80\x02";
  std::map<const void*, std::size_t> memo_;
};

/// Native frames that have no source would bury the rest.
auto frames_of(Pickle& out, const StepTensor& tensor) {
  return [&] {
    out.shared(tensor.origin.get(), [&] {
      std::vector<Frame> stack = tensor.origin->stack();
      if (!tensor.origin->place.file.empty())
        std::erase_if(stack, [](const Frame& frame) { return frame.file.empty(); });
      out.list([&] {
        for (const auto& [file, line, function, module] : stack)
          out.dict("filename", file.empty() ? module : file, "line", line, "name", function);
      });
    });
  };
}

/// The state at the step's end. No allocator's segments are known, so each tensor is one.
void put_segments(Pickle& out, std::int64_t device, const PeakStep& step) {
  for (const StepTensor& tensor : step.tensors) {
    if (tensor.died != 0) continue;
    const auto address = static_cast<std::int64_t>(tensor.address);
    const Bytes size = tensor.bytes;
    const auto block = [&] {
      out.dict("address", address, "size", size, "requested_size", size, "state",
               "active_allocated", "frames", frames_of(out, tensor));
    };
    out.dict("device", device, "address", address, "total_size", size, "allocated_size", size,
             "active_size", size, "requested_size", size, "stream", std::int64_t{0}, "segment_type",
             "large", "blocks", [&] { out.list(block); });
  }
}

void put_events(Pickle& out, const std::string& pool, const PeakStep& step) {
  const std::vector<Nature> natures = natures_in(step, pool);
  std::vector<std::pair<std::int64_t, std::size_t>> events;
  for (std::size_t i = 0; i < step.tensors.size(); ++i) {
    events.emplace_back(step.tensors[i].born, i);
    if (step.tensors[i].died != 0) events.emplace_back(step.tensors[i].died, i);
  }
  std::ranges::sort(events);
  const std::int64_t zero = 0;
  // The viewer fails unless some event has this category.
  out.dict("action", "snapshot", "addr", zero, "size", zero, "stream", zero, "time_us", zero,
           "category", "unknown", "frames", [&] { out.list([] {}); });
  for (const auto& [time, i] : events) {
    const StepTensor& tensor = step.tensors[i];
    const auto put = [&, when = time, kind = natures[i].kind](const char* action) {
      out.dict("action", action, "addr", static_cast<std::int64_t>(tensor.address), "size",
               tensor.bytes, "stream", zero, "time_us", when, "category", name_of(kind), "frames",
               frames_of(out, tensor));
    };
    put(time == tensor.born ? "alloc" : "free_requested");
    if (time != tensor.born) put("free_completed");
  }
}

}  // namespace

std::string snapshot_of(const ByPool<PeakStep>& steps) {
  std::vector<std::string> pools;
  std::ranges::copy(steps | std::views::keys, std::back_inserter(pools));
  std::ranges::stable_partition(pools, is_device_pool);
  Pickle out;
  const auto for_each_pool = [&](auto write) {
    return [&, write] {
      out.list([&] {
        for (std::size_t i = 0; i < pools.size(); ++i)
          write(static_cast<std::int64_t>(i), pools[i]);
      });
    };
  };
  out.dict("kind", kSnapshotMark, "pools", for_each_pool([&](auto, auto& pool) { out.put(pool); }),
           "segments",
           for_each_pool([&](auto i, auto& pool) { put_segments(out, i, steps.at(pool)); }),
           "device_traces", for_each_pool([&](auto, auto& pool) {
             out.list([&] { put_events(out, pool, steps.at(pool)); });
           }));
  return out.finish();
}

}  // namespace peakgate
