#include "probe/python/method_cache.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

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

/// Any other name may yet be dropped by all but the cache, so it is looked at in every sample.
bool is_lasting(const Object* name) {
  constexpr std::uint8_t kInterned = 0b11;
  return name == nullptr || name == api.none ||
         (field_of<std::uint8_t>(name, python_frames::kStrState) & kInterned) != 0;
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
  if (cache == nullptr || !thread_has_gil) return;
  for (std::size_t i = 0; i < kEntries; ++i) {
    Object* name = cache[i].name;
    if (name == names_seen[i]) continue;
    if (is_left_out[i]) api.Py_DecRef(names_seen[i]);
    is_left_out[i] =
        name != nullptr && field_of<std::int32_t>(name, python_frames::kReferenceCount) == 1;
    names_seen[i] = is_left_out[i] || is_lasting(name) ? name : nullptr;
    if (!is_left_out[i]) continue;
    api.Py_IncRef(name);
    ledger::take_in_probe(name);
  }
}

}  // namespace peakgate::probe::method_cache
