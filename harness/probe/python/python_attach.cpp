#include "probe/python/python_attach.h"

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "probe/ledger/counters.h"
#include "probe/python/free_tuples.h"
#include "probe/python/python_api.h"
#include "probe/python/python_heap.h"
#include "probe/python/python_imports.h"
#include "probe/python/python_module.h"
#include "probe/record_writer.h"
#include "probe/session.h"
#include "probe/sites/site_sampling.h"

namespace peakgate::probe::python {
namespace {

constexpr int kRawDomain = 0;    // PYMEM_DOMAIN_RAW
constexpr int kFileInput = 257;  // Py_file_input
constexpr const char* kBootstrap = R"(
path = package + "/attach/bootstrap.py"
with open(path, "rb") as file:
    exec(compile(file.read(), path, "exec"))
attach(package, functions)
)";

constinit std::array<char, PATH_MAX> package{};  // Kept: the program may change its environment.
constinit bool counts_objects = false;
constinit bool watches_imports = false;

// Python allocates a hook's entry at once, and frees it at its end with whatever allocator it has
// chosen meanwhile. The checking one of `-X dev` would abort there, so the entry is never freed.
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

void note(const char* key, const char* value) {
  if (const Session session; session) record_writer::append_fact(key, value);
}

/// The events that begin a script or a module have its name.
void name_after_script(const char* event, Object* arguments) {
  if (std::strcmp(event, "cpython.run_file") != 0 && std::strcmp(event, "cpython.run_module") != 0)
    return;
  const char* name = api.PyUnicode_AsUTF8(api.PyTuple_GetItem(arguments, 0));
  name != nullptr ? record::set_name(counters::header().program, name) : api.PyErr_Clear();
}

/// importlib.import_module raises no event, so the first sign may be one of torch's own imports.
bool calls_for_hooks(const char* event, Object* arguments) {
  if (std::strcmp(event, "import") != 0) return std::strcmp(event, "peakgate.import") == 0;
  const char* module = api.PyUnicode_AsUTF8(api.PyTuple_GetItem(arguments, 0));
  if (module == nullptr) api.PyErr_Clear();
  return module != nullptr && (is_in_package(module, "torch") || is_in_package(module, "peakgate"));
}

void load_hooks() {
  const Import import;
  const Reference globals(api.Py_BuildValue("{sNsN}", "package",
                                            api.PyUnicode_DecodeFSDefault(package.data()),
                                            "functions", new_function_table()));
  const Reference done(
      globals ? api.PyRun_StringFlags(kBootstrap, kFileInput, globals.get(), globals.get(), nullptr)
              : nullptr);
  if (done) return;
  api.PyErr_Clear();
  note("failure", "peakgate/attach/bootstrap.py could not be run");
}

int on_audit_event(const char* event, Object* arguments, void* /*data*/) {
  if (std::strcmp(event, "cpython._PySys_ClearAuditHooks") == 0) {
    replace_in_raw_allocator(&Allocator::release, &release_all_but_entry);
  }
  record::Header& header = counters::header();
  if (header.follows_python) return 0;
  if (!counts_objects) {
    counts_objects = true;
    count_objects();
    std::array<char, 32> version{};
    std::sscanf(api.Py_GetVersion(), "%31s", version.data());
    note("version python", version.data());
  }
  if (!watches_imports && api.Py_IsInitialized() != 0) {
    watches_imports = true;
    watch_imports();
  }
  name_after_script(event, arguments);
  if (calls_for_hooks(event, arguments)) {
    header.follows_python = true;
    site_sampling::sample_every_tensor();
    free_tuples::find_counters();
    load_hooks();
  }
  return 0;
}

}  // namespace

void watch_for_start() {
  if (!find_api()) return;
  counters::header().has_python = true;
  const char* folder = std::getenv(record::kPythonVariable);
  if (folder == nullptr) return;
  std::snprintf(package.data(), package.size(), "%s", folder);
  replace_in_raw_allocator(&Allocator::allocate, &allocate_entry);
  api.PySys_AddAuditHook(on_audit_event, nullptr);
  api.PyMem_SetAllocator(kRawDomain, &real);
}

}  // namespace peakgate::probe::python
