// A user's Google Benchmark program, for test_benchmark.py.
#include <c10/core/impl/alloc_cpu.h>

#include "peakgate/benchmark.h"

namespace {

void* volatile sink = nullptr;

void flash(benchmark::State& state) {
  sink = c10::alloc_cpu(5000);
  for ([[maybe_unused]] auto iteration : peakgate::MemoryCounters(state)) {
    c10::free_cpu(c10::alloc_cpu(1 << 20));
  }
}
BENCHMARK(flash)->Iterations(10);

void leak(benchmark::State& state) {
  const peakgate::MemoryCounters memory(state);
  while (state.KeepRunning()) sink = c10::alloc_cpu(100);
}
BENCHMARK(leak)->Iterations(10)->Threads(1)->Threads(2);

void plain(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    sink = c10::alloc_cpu(100);
    c10::free_cpu(c10::alloc_cpu(1000));
  }
}
BENCHMARK(plain)->Iterations(10);

}  // namespace

PEAKGATE_MEMORY_MANAGER("cpu");
BENCHMARK_MAIN();
