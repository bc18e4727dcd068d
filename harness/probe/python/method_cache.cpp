#include "probe/python/method_cache.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "probe/ledger/ledger.h"
#include "probe/python/interpreter_memory.h"
#include "probe/python/python_api.h"
#include "probe/python/python_layout.h"

namespace peakgate::probe::method_cache {
namespace {

using python::api;
using python::Object;

struct Entry {
  std::uint32_t type_version;
  Object* name;
  const Object* value;
};

constexpr std::size_t kEntries = 4096;

constinit const Entry* cache = nullptr;
constinit std::array<Object*, kEntries> names_seen{};
/// We hold these too, or a new name could take the address and place of one, and pass for it.
constinit std::array<bool, kEntries> is_left_out{};

template <typename T>
T field_of(const Object* object, int offset) {
  T value;
  std::memcpy(&value, reinterpret_cast<const char*>(object) + offset, sizeof value);
  return value;
}

/// Unsigned, since an immortal object's count has its top bit set.
std::int64_t references_to(const Object* name) {
  return field_of<std::uint32_t>(name, python_frames::kReferenceCount);
}

/// Any other name may yet be dropped by all but the cache, so it is looked at in every sample.
bool is_lasting(const Object* name) {
  constexpr std::uint8_t kInterned = 0b11;
  return name == nullptr || name == api.none ||
         ((field_of<std::uint8_t>(name, python_frames::kStrState) & kInterned) != 0 &&
          references_to(name) > 1);
}

/// Lets go of the names that have lost their places, and lists the places to look at.
std::span<std::uint16_t> undecided_places() {
  static constinit std::array<std::uint16_t, kEntries> places{};
  std::size_t count = 0;
  for (std::size_t place = 0; place < kEntries; ++place) {
    Object* name = cache[place].name;
    if (name == names_seen[place]) continue;
    if (std::exchange(is_left_out[place], false)) api.Py_DecRef(names_seen[place]);
    names_seen[place] = is_lasting(name) ? name : nullptr;
    if (names_seen[place] != name) places[count++] = static_cast<std::uint16_t>(place);
  }
  return {places.data(), count};
}

/// Looks up a new name, and says where in `memory` the cache must begin to have it where it is.
const Entry* locate(python::Memory memory, const char* text, bool is_by_hash) {
  const python::Reference name(api.Py_BuildValue("s", text));
  if (!name || !python::Reference(api.PyObject_GetAttr(api.none, name.get()))) {
    api.PyErr_Clear();
    return nullptr;
  }
  const std::uintptr_t key = is_by_hash
                                 ? field_of<std::uintptr_t>(name.get(), python_frames::kStrHash)
                                 : reinterpret_cast<std::uintptr_t>(name.get()) >> 3;
  const std::span bytes = std::as_bytes(memory);
  for (std::size_t at = 0; at + sizeof(Entry) <= bytes.size(); at += alignof(Entry)) {
    Entry entry;
    std::memcpy(&entry, &bytes[at], sizeof entry);
    if (entry.name != name.get()) continue;
    const std::size_t before = (entry.type_version ^ key) % kEntries * sizeof(Entry);
    if (before > at || at - before + (kEntries * sizeof(Entry)) > bytes.size()) continue;
    return reinterpret_cast<const Entry*>(&bytes[at - before]);
  }
  return nullptr;
}

}  // namespace

void find() {
  // A name's place comes from its hash before 3.10, and from its address since.
  const bool is_by_hash = std::strncmp(api.Py_GetVersion(), "3.8.", 4) == 0 ||
                          std::strncmp(api.Py_GetVersion(), "3.9.", 4) == 0;
  for (const python::Memory memory : python::interpreter_memory()) {
    const Entry* first = locate(memory, "__class__", is_by_hash);
    for (const char* text : {"__doc__", "__repr__", "__init_subclass__"}) {
      if (first != nullptr && locate(memory, text, is_by_hash) != first) first = nullptr;
    }
    if (first != nullptr) cache = first;
  }
}

void leave_out_names() {
  if (cache == nullptr || !python::thread_has_gil) return;
  const std::span places = undecided_places();
  const auto name_at = [](std::uint16_t place) { return cache[place].name; };
  // Most have one reference, and so no other place to be brought beside.
  const auto others = std::ranges::partition(
      places, [&](std::uint16_t place) { return references_to(name_at(place)) == 1; });
  std::ranges::sort(others, {}, name_at);
  // A name that was looked up on a class has a second place, for the class's own type.
  for (auto first = places.begin(), last = first; first != places.end(); first = last) {
    Object* name = name_at(*first);
    while (last != places.end() && name_at(*last) == name) ++last;
    if (references_to(name) != last - first) continue;
    ledger::take_in_probe(name);
    for (const std::uint16_t place : std::span(first, last)) {
      api.Py_IncRef(name);
      names_seen[place] = name;
      is_left_out[place] = true;
    }
  }
}

}  // namespace peakgate::probe::method_cache
