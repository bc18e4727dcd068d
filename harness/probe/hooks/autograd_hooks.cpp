// Autograd's engine, so that what its threads allocate leads to the line that called backward, and
// what they hold does not depend on the scheduler.
#include "probe/autograd_threads.h"
#include "probe/hooks/next_symbol.h"
#include "probe/libtorch.h"
#include "probe/peak/stages.h"
#include "probe/sites/stacks.h"
#include "probe/watch/watches.h"

#define PEAKGATE_EXECUTE                                                                         \
  "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_EEbb" \
  "bS7_"
#define PEAKGATE_EVALUATE                                                                         \
  "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0_" \
  "11InputBufferERKS2_INS0_10ReadyQueueEE"
#define PEAKGATE_THREAD_INIT \
  "_ZN5torch8autograd6Engine11thread_initEiRKSt10shared_ptrINS0_10ReadyQueueEEb"

namespace peakgate::probe {

/// Stands for a std::vector. The destructor makes the ABI return it through a hidden pointer too.
struct ReturnedTensors {  // NOLINT(misc-use-internal-linkage): an exported function returns it.
  void* first;
  void* last;
  void* end;
  ~ReturnedTensors() {}  // NOLINT(modernize-use-equals-default)
};

using Execute = ReturnedTensors(void* engine, void* roots, void* inputs, bool keep_graph,
                                bool create_graph, bool accumulate, void* outputs);
using Evaluate = void(void* engine, void* task, void* node, void* inputs, void* queue);
using ThreadInit = void(void* engine, int device, void* queue, bool should_count);

// NOLINTBEGIN(misc-use-internal-linkage)
[[gnu::visibility("default")]] Execute execute __asm__(PEAKGATE_EXECUTE);
[[gnu::visibility("default")]] Evaluate evaluate __asm__(PEAKGATE_EVALUATE);
[[gnu::visibility("default")]] ThreadInit thread_init __asm__(PEAKGATE_THREAD_INIT);

ReturnedTensors execute(void* engine, void* roots, void* inputs, bool keep_graph, bool create_graph,
                        bool accumulate, void* outputs) {
  static constinit NextFunction<Execute> next(PEAKGATE_EXECUTE, libtorch::kCpuLibrary);
  libtorch::autograd_calls.fetch_add(1, kRelaxed);
  stacks::note_backward();
  watches::note_backward();
  stages::begin_backward();
  autograd_threads::begin_backward();
  const ReturnedTensors gradients =
      next.get()(engine, roots, inputs, keep_graph, create_graph, accumulate, outputs);
  stages::end_backward();
  // A device's thread still holds the graph's task, and shares the gradients that grad() returns.
  // It could keep them into the step's end or the next peak. Python's lock is free only here.
  if (!stacks::is_on_autograd_thread()) autograd_threads::wait_until_idle();
  return gradients;
}

void evaluate(void* engine, void* task, void* node, void* inputs, void* queue) {
  static constinit NextFunction<Evaluate> next(PEAKGATE_EVALUATE, libtorch::kCpuLibrary);
  autograd_threads::begin_node();
  stages::begin_node(node);
  next.get()(engine, task, node, inputs, queue);
  stages::end_node();
}

void thread_init(void* engine, int device, void* queue, bool should_count) {
  static constinit NextFunction<ThreadInit> next(PEAKGATE_THREAD_INIT, libtorch::kCpuLibrary);
  stacks::note_autograd_thread();
  autograd_threads::add_this_one();
  next.get()(engine, device, queue, should_count);
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace peakgate::probe
