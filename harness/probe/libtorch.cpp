#include "probe/libtorch.h"

#include <dlfcn.h>

#include <cstdio>

#include "probe/ledger.h"
#include "probe/next_symbol.h"
#include "probe/sync.h"

namespace peakgate::probe::libtorch {
namespace {

constinit std::atomic<bool> asked_for_threads = false;
constinit std::atomic<bool> simulated_device = false;

}  // namespace

void note_tensor(const void* function) {
  record::Header& header = ledger::header();
  if (shared(header.used_tensors).load(std::memory_order_relaxed)) return;
  if (shared(header.used_tensors).exchange(true) || header.libc10_path[0] != '\0') return;
  if (Dl_info library{}; dladdr(function, &library) != 0 && library.dli_fname != nullptr) {
    std::snprintf(header.libc10_path.data(), header.libc10_path.size(), "%s", library.dli_fname);
  }
}

void note_runtime() {
  if (!shared(ledger::header().used_tensors).load() || asked_for_threads.exchange(true)) return;
  // at::get_num_threads() would also set up the thread pools, and so change what is measured.
  void* ask = find_next_symbol("omp_get_max_threads", kCpuLibrary);
  if (ask == nullptr) return;
  const KeepErrno keep_errno;
  const InProbe in_probe;
  ledger::header().threads = reinterpret_cast<int (*)()>(ask)();
}

void note_simulated_device() { simulated_device = true; }

bool has_simulated_device() { return simulated_device; }

}  // namespace peakgate::probe::libtorch
