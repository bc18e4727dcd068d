// The step() of LibTorch's C++ optimizers, which gives steps to a program that has no marks.
#include "probe/hooks/next_symbol.h"
#include "probe/lead.h"
#include "probe/libtorch.h"
#include "probe/session.h"
#include "probe/sites/stacks.h"

namespace peakgate::probe {

/// Stands for at::Tensor. The destructor makes the ABI return it through a hidden pointer too.
struct ReturnedTensor {  // NOLINT(misc-use-internal-linkage): exported functions return it.
  void* implementation;
  ~ReturnedTensor() {}  // NOLINT(modernize-use-equals-default)
};

namespace {

constinit Lead lead;

/// `Tensor step(std::function<Tensor()>)`: the ABI passes such an argument by address.
using StepFunction = ReturnedTensor(void* optimizer, void* closure);

ReturnedTensor step_and_mark(NextFunction<StepFunction>& next, void* optimizer, void* closure) {
  const ReturnedTensor loss = next.get()(optimizer, closure);
  stacks::start_native();
  libtorch::note_runtime();
  if (const Session session; session) {
    for (int left = lead.ended_iterations(optimizer); left > 0; --left) {
      Session::timeline().found_step(StepKind::kPlainTraining);
    }
  }
  exit_if_at_step_limit();
  return {loss.implementation};
}

}  // namespace

#define PEAKGATE_STEP_SYMBOL(mangled) "_ZN5torch5optim" mangled "4stepESt8functionIFN2at6TensorEvEE"
#define PEAKGATE_HOOK_OPTIMIZER(hook, mangled)                                             \
  [[gnu::visibility("default")]] StepFunction hook __asm__(PEAKGATE_STEP_SYMBOL(mangled)); \
  ReturnedTensor hook(void* optimizer, void* closure) {                                    \
    static constinit NextFunction<StepFunction> next(PEAKGATE_STEP_SYMBOL(mangled),        \
                                                     libtorch::kCpuLibrary);               \
    return step_and_mark(next, optimizer, closure);                                        \
  }

// NOLINTBEGIN(misc-use-internal-linkage)
PEAKGATE_HOOK_OPTIMIZER(adagrad_step, "7Adagrad")
PEAKGATE_HOOK_OPTIMIZER(adam_step, "4Adam")
PEAKGATE_HOOK_OPTIMIZER(adamw_step, "5AdamW")
PEAKGATE_HOOK_OPTIMIZER(lbfgs_step, "5LBFGS")
PEAKGATE_HOOK_OPTIMIZER(rmsprop_step, "7RMSprop")
PEAKGATE_HOOK_OPTIMIZER(sgd_step, "3SGD")
// NOLINTEND(misc-use-internal-linkage)

}  // namespace peakgate::probe
