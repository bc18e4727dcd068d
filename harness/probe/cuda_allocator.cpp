// Every CUDA tensor comes from the virtual function allocate(), whichever allocator is behind it
// and however that gets its memory. So the probe stands in that function's place in the class's
// table, and interposes nothing of the CUDA runtime.
#include "probe/cuda_allocator.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <utility>

#include "probe/hooks/next_symbol.h"
#include "probe/ledger/counters.h"
#include "probe/libtorch.h"
#include "probe/sync.h"
#include "probe/write_pointer.h"

namespace peakgate::probe::cuda_allocator {
namespace {

/// Stands for c10::DataPtr. The destructor makes the ABI return it through a hidden pointer too.
struct ReturnedBlock {
  void* data;
  ~ReturnedBlock() {}  // NOLINT(modernize-use-equals-default)
};

using Allocate = ReturnedBlock(void* allocator, std::size_t bytes);

struct Allocator {
  Allocate** functions;
};

constexpr const char* kVariable = "_ZN3c104cuda20CUDACachingAllocator9allocatorE";
constexpr std::size_t kAllocatePlace = 2;  // After the two destructors, in every release.
constexpr std::size_t kMostClasses = 8;

constinit std::atomic<const Allocator* const*> in_use = nullptr;
constinit std::atomic<Allocate**> latest_class = nullptr;
constinit SpinLock lock;
constinit std::array<Allocate*, kMostClasses> real{};
constinit std::size_t classes = 0;
[[gnu::tls_model("initial-exec")]] thread_local constinit std::uint64_t reports = 0;

void note_silence() { shared(counters::header().cuda_does_not_report).store(true, kRelaxed); }

/// An exception passes it by, so a request that is refused needs no report.
class ExpectReport {
 public:
  ExpectReport() = default;
  ~ExpectReport() {
    if (reports == before_) note_silence();
  }
  ExpectReport(const ExpectReport&) = delete;
  ExpectReport& operator=(const ExpectReport&) = delete;

 private:
  std::uint64_t before_ = reports;
};

template <std::size_t kClass>
ReturnedBlock allocate(void* allocator, std::size_t bytes) {
  if (bytes == 0) return real[kClass](allocator, bytes);
  const ExpectReport expectation;
  return real[kClass](allocator, bytes);
}

constexpr auto kHooks = []<std::size_t... kClass>(std::index_sequence<kClass...>) {
  return std::array<Allocate*, kMostClasses>{allocate<kClass>...};
}(std::make_index_sequence<kMostClasses>());

bool stand_in_at(Allocate** place) {
  const std::scoped_lock hold(lock);
  for (Allocate* hook : kHooks) {
    if (*place == hook) return true;
  }
  if (classes == kMostClasses) return false;
  real[classes] = *place;
  return write_pointer(reinterpret_cast<std::uintptr_t>(place),
                       reinterpret_cast<std::uintptr_t>(kHooks[classes++]));
}

}  // namespace

void find() {
  if (in_use.load() == nullptr) {
    const KeepErrno keep_errno;
    const InProbe in_probe;
    void* library = find_loaded_library(libtorch::kCudaLibrary);
    if (library == nullptr) return;
    // The linker moves the variable into a program that names it, and leaves the library's unused.
    void* variable = dlsym(RTLD_DEFAULT, kVariable);
    if (variable == nullptr) variable = dlsym(library, kVariable);
    if (variable != nullptr) {
      in_use = static_cast<Allocator**>(variable);
    } else if (void* get = dlsym(library, "_ZN3c104cuda20CUDACachingAllocator3getEv")) {
      static constinit const Allocator* only = nullptr;  // Before PyTorch 2.0 there was no choice.
      only = reinterpret_cast<Allocator* (*)()>(get)();
      in_use = &only;
    }
    dlerror();  // A failed look-up of ours is not the program's to find.
  }
  follow();
}

void follow() {
  const Allocator* const* variable = in_use.load();
  const Allocator* allocator =
      variable == nullptr ? nullptr : __atomic_load_n(variable, __ATOMIC_ACQUIRE);
  if (allocator == nullptr || allocator->functions == latest_class.load()) return;
  const KeepErrno keep_errno;
  const InProbe in_probe;
  if (!stand_in_at(&allocator->functions[kAllocatePlace])) note_silence();
  latest_class = allocator->functions;
}

void note_report() { ++reports; }

}  // namespace peakgate::probe::cuda_allocator
