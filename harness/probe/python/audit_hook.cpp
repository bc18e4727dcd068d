// Python allocates a hook's entry at once, and frees it at its end with whatever allocator it has
// chosen meanwhile. The checking one of `-X dev` would abort there, so the entry is never freed.
#include "probe/python/audit_hook.h"

#include <cstring>

namespace peakgate::probe::python {
namespace {

constexpr int kRawDomain = 0;  // PYMEM_DOMAIN_RAW

constinit AuditHook* listener = nullptr;
constinit Allocator real{};
constinit void* entry = nullptr;

void* allocate_entry(void* context, std::size_t size) {
  return entry = real.allocate(context, size);
}

void release_all_but_entry(void* context, void* block) {
  if (block != entry) real.release(context, block);
}

template <typename Function>
void replace_in_raw_allocator(Function Allocator::* function, Function replacement) {
  api.PyMem_GetAllocator(kRawDomain, &real);
  Allocator changed = real;
  changed.*function = replacement;
  api.PyMem_SetAllocator(kRawDomain, &changed);
}

int on_event(const char* event, Object* arguments, void* data) {
  if (std::strcmp(event, "cpython._PySys_ClearAuditHooks") == 0) {
    replace_in_raw_allocator(&Allocator::release, &release_all_but_entry);
  }
  return listener(event, arguments, data);
}

}  // namespace

void add_audit_hook(AuditHook* hook) {
  listener = hook;
  replace_in_raw_allocator(&Allocator::allocate, &allocate_entry);
  api.PySys_AddAuditHook(on_event, nullptr);
  api.PyMem_SetAllocator(kRawDomain, &real);
}

}  // namespace peakgate::probe::python
