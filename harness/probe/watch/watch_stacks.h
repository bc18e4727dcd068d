// The stacks of one watch. They stay in memory and out of the record, so a watch needs no runner,
// and takes nothing from a runner's sites.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "probe/ledger/block_table.h"
#include "probe/page_vector.h"
#include "probe/python/python_frames.h"

namespace peakgate::probe {

/// The calling thread's Python frames, or if it has none, its native ones. Needs InProbe.
class CallStack {
 public:
  CallStack();

  [[nodiscard]] std::span<const python_frames::Frame> python() const {
    return {python_.data(), python_count_};
  }
  [[nodiscard]] std::span<void* const> native() const { return {native_.data(), native_count_}; }

 private:
  static constexpr std::size_t kDeepest = 128;
  std::array<python_frames::Frame, kDeepest> python_;
  std::array<void*, kDeepest> native_;
  std::size_t python_count_ = 0;
  std::size_t native_count_ = 0;
};

/// Numbers stacks from 1, and their frames from 0. Not thread-safe.
class WatchStacks {
 public:
  using Id = std::uint32_t;

  struct Frame {
    void* return_address;  // Null for a Python frame.
    std::uint32_t description;
  };

  /// `stack` must still be the calling thread's. 0 if it is empty, or is new and `most` are known.
  Id intern(const CallStack& stack, Id most);

  /// Innermost first.
  [[nodiscard]] std::span<const std::uint32_t> calls_of(Id id) const;
  [[nodiscard]] std::span<const Frame> frames() const { return frames_.all(); }
  [[nodiscard]] const python_frames::Description& description_of(const Frame& frame) const {
    return descriptions_[frame.description];
  }

  [[nodiscard]] std::size_t mapped_bytes() const;
  void clear();

 private:
  bool add_call(std::uint64_t key, void* return_address, const python_frames::Frame* python);

  BlockTable ids_;  // By hash, with the number of the stack or frame as `birth`.
  PageVector<std::uint32_t> calls_;
  PageVector<std::uint32_t> ends_;  // Of each stack, in `calls_`.
  PageVector<Frame> frames_;
  PageVector<python_frames::Description> descriptions_;
  bool is_out_of_room_ = false;
};

}  // namespace peakgate::probe
