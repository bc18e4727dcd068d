// The advice, and what the gate has to say of a run. The keys are in result.json, so they stay as
// they are when a sentence is reworded.
#pragma once

#include <fmt/format.h>

#include "analysis/remark.h"

namespace peakgate::say {

struct Sentence {
  const char* key;
  const char* text;

  Remark operator()(const auto&... values) const {
    return {key, fmt::format(fmt::runtime(text), values...)};
  }
};

// clang-format off
inline constexpr Sentence
  // Reasons: why a run, or a part of it, is not judged. The first two are in the runner's words.
  kDidNotComplete{"did_not_complete", "{}"},
  kBlindSpot{"blind_spot", "{}"},
  kNotRun{"not_run", "not run: peakgate was interrupted"},
  kInterrupted{"interrupted", "peakgate was interrupted"},
  kNotRecorded{"not_recorded", "the recording has no further run"},
  kNoBaseline{"no_baseline", "no baseline: {} is missing"},
  kUnsaved{"unsaved", "{}"},
  kHardlyTrained{"hardly_trained", "it hardly trained: '{}' has {}, and {} in the baseline"},
  kNoWholeRun{"no_whole_run", "an earlier release measured it, and not the whole run"},
  kNoProcess{"no_process", "process {} is in the baseline but was not measured"},
  kNoPhase{"no_phase", "there is no phase '{}', which the baseline has"},
  kNoSteps{"no_steps", "'{}' has no steps, and it has in the baseline"},
  kNoPool{"no_pool", "pool {} is in the baseline but was not measured"},
  kNoNode{"no_node", "a node has left no result: {} is missing"},
  kNoRanks{"no_ranks", "{} of the job's {} ranks were measured, without rank {}; `join` needs "
           "every node's output"},
  kRepeatsDisagree{"repeats_disagree", "the repeats disagree on whether the program trains: run {} "
                   "had {}, and run {} had {}; if it resumes from its own checkpoint, make each "
                   "run start afresh"},

  // Notes on a baseline.
  kNewPool{"new_pool", "the baseline has no pool {}, so its levels are not judged; `update` adds it"},
  kOldBaseline{"old_baseline", "the baseline is of format 1, which gates only the training; "
               "`update` adds set-up, the first step, teardown, imports, helper processes and the "
               "tree's total"},

  // Advice.
  kProfiler{"profiler", "a running profiler keeps every event: give it a schedule, or stop it "
            "after a few steps"},
  kForkedPages{"forked_pages", "live bytes did not grow like this, so it is the allocator or pages "
               "copied after fork, not a leak of objects: reading Python objects copies them, so "
               "keep a dataset in arrays"},
  kFragments{"fragments", "live bytes did not grow like this, so it is the allocator, or copied or "
             "mapped pages, not a leak of objects: small blocks kept between large ones fragment "
             "the heap"},
  kAllocatorCache{"allocator_cache", "tensors did not grow like this, so it is the allocator's "
                  "cache: a new CUDA graph or stream gets segments of its own, and so does each "
                  "larger size; reuse them, pad the sizes, or try expandable_segments"},
  kNoGrad{"no_grad", "evaluate under torch.no_grad(), so that no graph is built"},
  kLossItem{"loss_item", "keep .item() of a loss, or .detach() it, so that its graph is freed"},
  kDetach{"detach", ".detach() what is kept for a later step, so that its graph is freed"},
  kClone{"clone", ".clone() the part that is kept, so that the rest is freed"},
  kCycle{"cycle", "break the cycle, as with a weakref, or del its tensors"},
  kTraceback{"traceback", "keep the error's text, not the exception and its frames"},
  kScalars{"scalars", "keep .item() of each value, or a running sum"};
// clang-format on

}  // namespace peakgate::say
