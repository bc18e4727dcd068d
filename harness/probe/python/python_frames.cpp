#include "probe/python/python_frames.h"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "probe/python/python_api.h"
#include "probe/python/python_layout.h"
#include "probe/sites/readable.h"
#include "probe/sites/turnstile.h"
#include "probe/sync.h"

namespace peakgate::probe::python_frames {
namespace {

using python::api;
using python::Object;
using Address = std::uintptr_t;
using Walk = std::size_t(Thread, std::span<Frame>);

constinit const void* code_type = nullptr;
constinit const void* bytes_type = nullptr;
constinit python::Pointer<int()> is_finalizing = nullptr;  // It needs no GIL, and takes no lock.
constinit const Layout* layout = nullptr;
constinit Walk* walk_frames = nullptr;
constinit Turnstile readers;  // Opening it publishes those above.
constinit int locals_offset = 0;
constinit std::atomic<Address> followed_code = 0;

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

const void* pointer_to(Address address) {
  return reinterpret_cast<const void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

struct TrustedMemory {
  template <typename T>
  static T read(Address object, int offset) {
    T value;
    std::memcpy(&value, pointer_to(object + offset), sizeof value);
    return value;
  }
};

/// For offsets that are not yet known to be right: what cannot be read is zero.
struct DoubtedMemory {
  template <typename T>
  static T read(Address object, int offset) {
    return is_readable(object + offset) ? TrustedMemory::read<T>(object, offset) : T{};
  }
};

/// False for a frame that a traceback would not show.
template <typename Memory>
[[gnu::always_inline]] inline bool read_frame(const Layout& at, Address frame, Frame& result) {
  const auto pointer = Memory::template read<Address>;
  const auto integer = Memory::template read<std::int32_t>;
  const int owner =
      at.frame.owner == kAbsent ? 0 : Memory::template read<std::uint8_t>(frame, at.frame.owner);
  if (owner >= kFirstShimOwner) return false;

  const Address code = pointer(frame, at.frame.code) & ~Address{kReferenceTags};
  if (code == 0 || pointer(code, kType) != address_of(code_type)) return false;
  // 3.11.0 destroys a frame's code, which can run callbacks, before it unlinks the frame.
  if (at.minor_version == 11 && integer(code, kReferenceCount) == 0) return false;

  std::int64_t instruction = 0;
  if (at.code.bytecode == kAbsent) {
    instruction = std::int64_t{integer(frame, at.frame.instruction)} * at.bytes_per_index;
  } else {
    instruction =
        static_cast<std::int64_t>(pointer(frame, at.frame.instruction) - code - at.code.bytecode);
    const auto set_up = std::int64_t{integer(code, at.code.first_traceable)} * at.bytes_per_index;
    if (instruction < set_up && owner != kOwnedByGenerator) return false;
  }

  const Address identity = pointer(code, at.code.file) + (3 * pointer(code, at.code.name)) +
                           (9 * pointer(code, at.code.line_table));
  const auto first_line = static_cast<std::uint32_t>(integer(code, at.code.first_line));
  result = {pointer_to(code), static_cast<std::int32_t>(instruction),
            static_cast<std::uint32_t>(identity) + (first_line * 0x9e3779b1U)};
  return true;
}

template <typename Memory>
[[gnu::always_inline]] inline std::size_t walk(const Layout& at, Thread thread,
                                               std::span<Frame> frames) {
  const auto pointer = Memory::template read<Address>;
  Address holder = address_of(thread);
  if (at.thread.cframe != kAbsent) holder = pointer(holder, at.thread.cframe);
  if (holder == 0) return 0;

  std::size_t count = 0;
  // Far more hidden frames than a real stack has; it ends a walk that wrong offsets led in a
  // circle.
  std::size_t skips_left = (4 * frames.size()) + 16;
  for (Address frame = pointer(holder, at.thread.current_frame);
       frame != 0 && count < frames.size(); frame = pointer(frame, at.frame.previous)) {
    if (read_frame<Memory>(at, frame, frames[count])) {
      ++count;
    } else if (--skips_left == 0) {
      break;
    }
  }
  return count;
}

/// A walk for each release, with its offsets compiled in.
constexpr auto kWalks = []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array<Walk*, kLayouts.size()>{[](Thread thread, std::span<Frame> frames) {
    return walk<TrustedMemory>(kLayouts[kIndex], thread, frames);
  }...};
}(std::make_index_sequence<kLayouts.size()>());

void read_description(const Layout& at, const Frame& frame, Description& description) {
  const auto pointer = TrustedMemory::read<Address>;
  const Address code = address_of(frame.code);
  copy_as_utf8(at, pointer_to(pointer(code, at.code.file)), description.file);
  copy_as_utf8(at, pointer_to(pointer(code, at.code.name)), description.function);
  const Address table = pointer(code, at.code.line_table);
  const std::span bytes(static_cast<const std::uint8_t*>(pointer_to(table + kBytesData)),
                        TrustedMemory::read<std::size_t>(table, kLength));
  const auto first_line = TrustedMemory::read<std::int32_t>(code, at.code.first_line);
  description.line = line_at(at.line_format, bytes, first_line, frame.instruction);
}

/// An attribute that `object` itself keeps alive, or null.
Object* borrow_attribute(Object* object, const char* name) {
  Object* value = object == nullptr ? nullptr : api.PyObject_GetAttrString(object, name);
  if (value == nullptr) api.PyErr_Clear();
  api.Py_DecRef(value);
  return value;
}

bool has_text(Object* str, std::span<const char> text) {
  const char* expected = api.PyUnicode_AsUTF8(str);
  if (expected == nullptr) api.PyErr_Clear();
  // Text with surrogates, or too much of it, is not meant to come out the same.
  return expected == nullptr || std::strlen(expected) >= text.size() ||
         std::strcmp(expected, text.data()) == 0;
}

/// Goes by f_lasti, because before 3.10 a tracer can leave f_lineno stale.
bool is_at(Object* frame_object, Object* code, int instruction, int line) {
  Object* last_instruction = api.PyObject_GetAttrString(frame_object, "f_lasti");
  if (last_instruction == nullptr) api.PyErr_Clear();
  const bool same =
      last_instruction != nullptr && api.PyLong_AsLong(last_instruction) == instruction;
  api.Py_DecRef(last_instruction);
  if (!same) return false;
  const int expected = api.PyCode_Addr2Line(code, instruction);
  return expected < 0 || expected == line;
}

bool is_same_frame(const Layout& at, const Frame& frame, Object* frame_object) {
  Object* code = borrow_attribute(frame_object, "f_code");
  Object* file = borrow_attribute(code, "co_filename");
  Object* name = borrow_attribute(code, "co_name");
  if (code != frame.code || file == nullptr || name == nullptr) return false;

  // Every pointer that read_description follows is proved first.
  const auto pointer = DoubtedMemory::read<Address>;
  const Address table = pointer(address_of(code), at.code.line_table);
  if (pointer(address_of(code), at.code.file) != address_of(file) ||
      pointer(address_of(code), at.code.name) != address_of(name) ||
      pointer(table, kType) != address_of(bytes_type)) {
    return false;
  }
  Description description;
  read_description(at, frame, description);
  return has_text(file, description.file) && has_text(name, description.function) &&
         is_at(frame_object, code, frame.instruction, description.line);
}

bool agrees_with_python(const Layout& at) {
  std::array<Frame, 16> frames{};
  const std::size_t count = walk<DoubtedMemory>(at, api.PyGILState_GetThisThreadState(), frames);
  Object* frame_object = api.PyEval_GetFrame();
  for (const Frame& frame : std::span(frames).first(count)) {
    if (frame_object == api.none || !is_same_frame(at, frame, frame_object)) return false;
    frame_object = borrow_attribute(frame_object, "f_back");
  }
  return count > 0 && (count == frames.size() || frame_object == api.none);
}

Address innermost_frame() {
  Address holder = address_of(api.PyGILState_GetThisThreadState());
  if (holder != 0 && layout->thread.cframe != kAbsent)
    holder = TrustedMemory::read<Address>(holder, layout->thread.cframe);
  return holder == 0 ? 0 : TrustedMemory::read<Address>(holder, layout->thread.current_frame);
}

/// Finds what only this file needs. False for a build whose objects have another layout.
bool is_ordinary_build() {
  const auto find = [](const char* name) { return dlsym(RTLD_DEFAULT, name); };
  code_type = find("PyCode_Type");
  bytes_type = find("PyBytes_Type");
  void* finalizing = find("Py_IsFinalizing");
  if (finalizing == nullptr) finalizing = find("_Py_IsFinalizing");
  is_finalizing = reinterpret_cast<int (*)()>(finalizing);
  const bool is_free_threaded = find("_Py_DecRefShared") != nullptr;
  const bool is_debug = find("_Py_NegativeRefcount") != nullptr;
  dlerror();  // A failed look-up of ours is not the program's to find.
  return code_type != nullptr && bytes_type != nullptr && is_finalizing != nullptr &&
         !is_free_threaded && !is_debug;
}

const Layout* layout_of_release(const char* version) {
  if (std::strncmp(version, "3.", 2) != 0) return nullptr;
  const long minor_version = std::strtol(version + 2, nullptr, 10);
  for (const Layout& known : kLayouts) {
    if (known.minor_version == minor_version) return &known;
  }
  return nullptr;
}

}  // namespace

bool start() {
  if (layout != nullptr) return readers.is_open();
  const KeepErrno keep_errno;
  if (!is_ordinary_build() || api.PyGILState_Check() == 0) return false;
  const Layout* candidate = layout_of_release(api.Py_GetVersion());
  if (candidate == nullptr || !agrees_with_python(*candidate)) return false;
  layout = candidate;
  walk_frames = kWalks[candidate - kLayouts.data()];
  pthread_atfork(nullptr, nullptr, [] { readers.reset(readers.is_open()); });
  readers.open();
  return true;
}

void stop() {
  if (readers.is_open()) readers.close();
}

Thread this_thread() { return readers.is_open() ? api.PyGILState_GetThisThreadState() : nullptr; }

std::size_t capture(Thread thread, std::span<Frame> frames) {
  if (thread == nullptr) return 0;
  const Turnstile::Visit visit(readers);
  // The program may have kept stop() from being called.
  return visit && is_finalizing() == 0 ? walk_frames(thread, frames) : 0;
}

void follow_calls(const void* code, const void* first_local) {
  constexpr int kLargestFrame = 512;
  const Address frame = readers.is_open() ? innermost_frame() : 0;
  for (int offset = 0; frame != 0 && offset < kLargestFrame; offset += sizeof(Address)) {
    const Address word = DoubtedMemory::read<Address>(frame, offset) & ~Address{kReferenceTags};
    if (word != address_of(first_local)) continue;
    locals_offset = offset;
    followed_code = address_of(code);
    return;
  }
}

Call innermost_followed_call() {
  const Address code = followed_code.load();
  if (code == 0) return {};
  const Turnstile::Visit visit(readers);
  if (!visit || is_finalizing() != 0) return {};
  const auto object_at = [](Address frame, int offset) {
    return TrustedMemory::read<Address>(frame, offset) & ~Address{kReferenceTags};
  };
  Call call;
  for (Address frame = innermost_frame(); frame != 0;
       frame = TrustedMemory::read<Address>(frame, layout->frame.previous)) {
    if (object_at(frame, layout->frame.code) != code) continue;
    const void* local = pointer_to(object_at(frame, locals_offset));
    if (call.frame != nullptr) return {call.frame, call.first_local, local};
    call = {pointer_to(frame), local};
  }
  return call;
}

void describe(const Frame& frame, Description& description) {
  description.file[0] = description.function[0] = '\0';
  description.line = 0;
  const Turnstile::Visit visit(readers);
  if (visit && is_finalizing() == 0) read_description(*layout, frame, description);
}

}  // namespace peakgate::probe::python_frames
