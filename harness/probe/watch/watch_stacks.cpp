#include "probe/watch/watch_stacks.h"

#include "probe/sites/id_map.h"
#include "probe/sites/native_frames.h"

namespace peakgate::probe {
namespace {

std::uint64_t hash_of(void* address) { return mix(1, reinterpret_cast<std::uintptr_t>(address)); }

std::uint64_t hash_of(const python_frames::Frame& frame) {
  return mix(mix(mix(2, reinterpret_cast<std::uintptr_t>(frame.code)), frame.check),
             frame.instruction);
}

/// As a block's address: 56 bits, and never 0.
std::uint64_t key_of(std::uint64_t hash) { return (hash >> 8) | 1; }

}  // namespace

CallStack::CallStack() {
  python_count_ = python_frames::capture(python_frames::this_thread(), python_);
  if (python_count_ == 0) native_count_ = native_frames::capture(native_);
}

WatchStacks::Id WatchStacks::intern(const CallStack& stack, Id most) {
  std::uint64_t hash = 0;
  for (const auto& frame : stack.python()) hash = mix(hash, hash_of(frame));
  for (void* address : stack.native()) hash = mix(hash, hash_of(address));
  if (const Block known = ids_.at(key_of(hash))) return known.birth;
  if (hash == 0 || ends_.size() >= most || is_out_of_room_) return 0;

  bool has_room = true;
  for (const auto& frame : stack.python()) {
    has_room &= add_call(key_of(hash_of(frame)), nullptr, &frame);
  }
  for (void* address : stack.native()) {
    has_room &= add_call(key_of(hash_of(address)), address, nullptr);
  }
  is_out_of_room_ = !has_room || !ids_.reserve_one() || !ends_.append(calls_.size());
  if (is_out_of_room_) return 0;
  ids_.insert({.address = key_of(hash), .birth = ends_.size()});
  return ends_.size();
}

bool WatchStacks::add_call(std::uint64_t key, void* return_address,
                           const python_frames::Frame* python) {
  if (const Block known = ids_.at(key)) return calls_.append(known.birth);
  const Frame frame{return_address, static_cast<std::uint32_t>(descriptions_.size())};
  if (python != nullptr) {
    if (!descriptions_.append({})) return false;
    python_frames::describe(*python, descriptions_[frame.description]);
  }
  if (!ids_.reserve_one() || !frames_.append(frame)) return false;
  ids_.insert({.address = key, .birth = frames_.size() - 1});
  return calls_.append(frames_.size() - 1);
}

std::span<const std::uint32_t> WatchStacks::calls_of(Id id) const {
  return calls_.all().first(ends_[id - 1]).subspan(id == 1 ? 0 : ends_[id - 2]);
}

std::size_t WatchStacks::mapped_bytes() const {
  return ids_.mapped_bytes() + calls_.mapped_bytes() + ends_.mapped_bytes() +
         frames_.mapped_bytes() + descriptions_.mapped_bytes();
}

void WatchStacks::clear() {
  ids_.clear();
  calls_.clear();
  ends_.clear();
  frames_.clear();
  descriptions_.clear();
}

}  // namespace peakgate::probe
