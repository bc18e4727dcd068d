#include "probe/sites/stacks.h"

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <span>

#include "probe/ledger/counters.h"
#include "probe/python/python_api.h"
#include "probe/python/python_frames.h"
#include "probe/record_writer.h"
#include "probe/session.h"
#include "probe/sites/id_map.h"
#include "probe/sites/loaded_objects.h"
#include "probe/sites/native_frames.h"
#include "record/library_folder.h"

namespace peakgate::probe::stacks {
namespace {

constexpr std::size_t kDeepest = 128;
constexpr std::uint32_t kMostFrames = 1 << 16;
/// In place of a Python stack's id: it has native frames of the user's, so look again with those.
constexpr Id kNeedsNative = kMost;
enum Seed : std::uint8_t { kStackSeed = 1, kFrameSeed, kFileSeed };

constinit IdMap ids;  // Of stacks, frames and files.
constinit loaded_objects::Object own_code{};
constinit std::uint32_t entries = 0;
constinit std::uint32_t frames = 0;
constinit std::uint32_t files = 0;
constinit std::atomic<Id> stack_count = 0;
constinit std::array<std::uint32_t, kMostFrames> frame_digests{};
constinit std::array<std::uint64_t, kMost> stack_digests{};
constinit std::atomic<bool> has_started = false;
constinit std::atomic<Id> latest_backward = 0;
[[gnu::tls_model("initial-exec")]] thread_local constinit bool is_autograd_thread = false;

std::uint64_t hash_text(std::uint64_t hash, const char* text) {
  for (; *text != '\0'; ++text) hash = mix(hash, *text);
  return hash;
}

std::uint64_t hash_frame(std::uint64_t hash, const python_frames::Frame& frame) {
  const auto place =
      (std::uint64_t{frame.check} << 32) | static_cast<std::uint32_t>(frame.instruction);
  return mix(hash, reinterpret_cast<std::uintptr_t>(frame.code) + (place * 0xff51'afd7'ed55'8ccd));
}

bool is_own(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - own_code.begin < own_code.end - own_code.begin;
}

std::uintptr_t module_of(const void* address) {
  native_frames::Module module{};
  return native_frames::locate(address, module) ? module.base : UINTPTR_MAX;
}

class Capture {
 public:
  Capture() {
    const InProbe in_probe;
    python_count_ = python_frames::capture(python_frames::this_thread(), python_);
    for (const auto& frame : python()) hash_ = hash_frame(hash_, frame);
  }

  [[nodiscard]] bool has_python() const { return python_count_ > 0; }
  [[nodiscard]] std::uint64_t hash() const { return hash_; }

  /// Leaves out the probe's own frames, and those from the interpreter outwards.
  void add_native() {
    const InProbe in_probe;
    native_ = std::span(returns_).first(native_frames::capture(returns_));
    while (!native_.empty() && is_own(native_[0])) native_ = native_.subspan(1);
    if (!has_python()) return;
    const std::uintptr_t interpreter = module_of(python::api.none);
    std::size_t count = 0;
    while (count < native_.size() && module_of(native_[count]) != interpreter) ++count;
    native_ = native_.first(count);
  }

  void hash_native() {
    for (const void* address : native_)
      hash_ = mix(hash_, reinterpret_cast<std::uintptr_t>(address));
  }

  [[nodiscard]] bool has_native_of_users() const {
    const InProbe in_probe;
    for (const void* address : native_) {
      native_frames::Module module{};
      if (native_frames::locate(address, module) && !is_own(address) &&
          !record::is_in_library_folder(module.path)) {
        return true;
      }
    }
    return false;
  }

  /// Not inlined, so that only a new stack needs its room on the thread's.
  [[nodiscard, gnu::noinline]] Id intern(Id most, bool needs_native) const {
    if (stack_count + 1 >= most) return 0;
    // Before the lock is taken: this may need the loader's.
    std::array<native_frames::Module, kDeepest> modules{};
    for (std::size_t i = 0; i < native_.size(); ++i) {
      const InProbe in_probe;
      native_frames::locate(native_[i], modules[i]);
    }
    const Session session;
    if (!session || !has_room()) return 0;
    if (const Id known = ids.find(hash_); known != 0) return known;
    if (needs_native) return add(hash_, kNeedsNative);
    std::uint64_t digest = 0;
    for (std::size_t i = 0; i < native_.size(); ++i) {
      if (modules[i].path != nullptr) log_call(native_frame(native_[i], modules[i]));
    }
    for (const auto& frame : python()) {
      digest = mix(digest, frame_digests[log_call(python_frame(frame))]);
    }
    record_writer::append(record::StackEntry{.digest = digest});
    stack_digests[stack_count + 1] = digest;
    return add(hash_, ++stack_count);
  }

 private:
  [[nodiscard]] std::span<const python_frames::Frame> python() const {
    return {python_.data(), python_count_};
  }

  static bool has_room() {
    if (!ids.is_open() && ids.open()) counters::leave_out(IdMap::kBytes);
    return ids.is_open() && stack_count + 1 < kMost && frames + (2 * kDeepest) < kMostFrames &&
           entries + (4 * kDeepest) < IdMap::kRoom;
  }

  static std::uint32_t add(std::uint64_t hash, std::uint32_t id) {
    ++entries;
    ids.add(hash, id);
    return id;
  }

  static std::uint32_t log_call(std::uint32_t frame) {
    record_writer::append(record::CallEntry{.frame = frame});
    return frame;
  }

  static std::uint32_t file(const char* path) {
    const std::uint64_t hash = hash_text(kFileSeed, path);
    if (const std::uint32_t known = ids.find(hash); known != 0) return known;
    // The program may change its folder, and the runner's may be another.
    static constinit std::array<char, PATH_MAX> absolute{};
    if (path[0] != '/' && path[0] != '<' && realpath(path, absolute.data()) != nullptr) {
      path = absolute.data();
    }
    record::FileEntry entry;
    std::memcpy(entry.path.data(), path, strnlen(path, entry.path.size() - 1));
    record_writer::append(entry);
    return add(hash, ++files);
  }

  static std::uint32_t native_frame(void* address, const native_frames::Module& module) {
    const auto place = reinterpret_cast<std::uintptr_t>(address);
    const std::uint64_t hash = hash_text(mix(kFrameSeed, place), module.path);
    if (const std::uint32_t known = ids.find(hash); known != 0) return known;
    record_writer::append(record::FrameEntry{
        .is_native = true, .file = file(module.path), .place = place - module.base});
    return add(hash, ++frames);
  }

  static std::uint32_t python_frame(const python_frames::Frame& frame) {
    const std::uint64_t hash = hash_frame(kFrameSeed, frame);
    if (const std::uint32_t known = ids.find(hash); known != 0) return known;
    static constinit python_frames::Description description{};
    python_frames::describe(frame, description);
    record_writer::append(record::FrameEntry{.file = file(description.file.data()),
                                             .place = static_cast<std::uint64_t>(description.line),
                                             .function = description.function});
    // Not the file: generated code may be in another temporary folder each time.
    frame_digests[++frames] = hash_text(description.line, description.function.data());
    return add(hash, frames);
  }

  std::array<python_frames::Frame, kDeepest> python_;
  std::size_t python_count_ = 0;
  std::array<void*, kDeepest> returns_;
  std::span<void*> native_;
  std::uint64_t hash_ = kStackSeed;
};

}  // namespace

void start_native() {
  static constinit std::atomic<bool> was_called = false;
  if (!is_first_call(was_called) || std::getenv(record::kFolderVariable) == nullptr) return;
  const InProbe in_probe;
  const bool can_unwind =
      native_frames::start(std::getenv(record::kUnwinderVariable), counters::leave_out);
  loaded_objects::find(reinterpret_cast<std::uintptr_t>(&is_own), own_code);
  counters::header().can_unwind = can_unwind;
  if (can_unwind) has_started = true;
}

bool start_python() {
  start_native();
  const bool can_read = python_frames::start();
  if (can_read) has_started = true;
  return can_read;
}

void stop_python() {
  python_frames::stop();
  has_started = false;
}

bool is_started() { return has_started.load(std::memory_order_relaxed); }

Id current(Id most) {
  if (!is_started()) return 0;
  const KeepErrno keep_errno;
  Capture capture;
  if (capture.has_python()) {
    Id id = ids.find(capture.hash());
    if (id != 0 && id != kNeedsNative) return id;
    if (id == 0 && stack_count + 1 >= most) return 0;
    capture.add_native();
    if (id == 0) id = capture.intern(most, capture.has_native_of_users());
    if (id != kNeedsNative) return id;
  } else if (is_autograd_thread && latest_backward != 0) {
    return latest_backward;
  } else {
    capture.add_native();
  }
  const std::uint64_t without_native = capture.hash();
  capture.hash_native();
  if (capture.hash() == without_native) return 0;
  const Id id = ids.find(capture.hash());
  return id != 0 ? id : capture.intern(most, /*needs_native=*/false);
}

Id count() { return stack_count.load(std::memory_order_relaxed); }

std::uint64_t digest_of(Id id) { return stack_digests[id]; }

void note_backward() {
  if (!is_autograd_thread && !thread_is_in_probe) latest_backward = current();
}

void note_autograd_thread() { is_autograd_thread = true; }

bool is_on_autograd_thread() { return is_autograd_thread; }

void forget_all() {
  if (ids.is_open()) counters::leave_out(-std::int64_t{IdMap::kBytes});
  ids.close();
  entries = frames = files = 0;
  stack_count = latest_backward = 0;
}

}  // namespace peakgate::probe::stacks
