// The reasons, notes and advice of a run. The keys are in result.json and in recordings, so they
// stay as they are when a sentence is reworded.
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
  // Reasons: why a run did not complete.
  kExited{"exited", "the program exited with status {}"},
  kSignalled{"signalled", "the program was killed by signal {} ({}){}"},
  kTimedOut{"timed_out", "the program timed out after {:g} s"},
  kAtMemoryLimit{"out_of_memory", "the program reached the memory limit"},
  kOutOfMemory{"out_of_memory", "out of {} memory{} in epoch {}, {} step {}"},
  kHiddenFailure{"hidden_failure", "a training process failed or was cut short, though the command "
                 "gave 0"},
  kNoStandIn{"no_stand_in", "the virtual GPU has no stand-in for {}"},

  // Reasons: why its figures cannot be trusted.
  kNotAttached{"not_attached", "the probe did not attach: the program is static or setuid, was "
               "started with a cleared environment, or cannot write to the temporary folder"},
  kNotEntered{"not_entered", "the probe could not enter a process with LibTorch ('{}'): it is "
              "setuid, or was started with a cleared environment"},
  kNoTraining{"no_training", "nothing was measured: the program made no mark and allocated no "
              "tensor, or did so in a process that the probe could not enter (static, setuid, or a "
              "cleared environment)"},
  kRecordNotKept{"record_not_kept", "the probe could not keep its record: {}{}"},
  kRecordRemoved{"record_removed", "the probe's record was removed from the temporary folder "
                 "during the run"},
  kRecordTooLarge{"record_too_large", "the record outgrew 256 MiB: the program begins too many "
                  "epochs or phases"},
  kRecordDamaged{"record_damaged", "the probe's record is damaged"},
  kHooksFailed{"hooks_failed", "the hooks that find a Python program's steps failed: {}"},
  kTooManyProcesses{"too_many_processes", "the command started {} processes, and {} is the most "
                    "that can be judged; an exec counts as one more"},
  kTooManyDevices{"too_many_devices", "the program used a CUDA device past the first 16"},
  kSilentAllocator{"silent_allocator", "CUDA memory cannot be measured: some came from an allocator "
                   "whose blocks cannot be followed; use one of PyTorch's own for this run"},
  kDeviceUnused{"device_unused", "no allocation on {} was reported"},
  kVirtualGpuUnused{"device_unused", "the program put no tensor on the virtual GPU; let it use cuda, "
                    "or run it with --virtual-gpu none"},
  kNeverJoined{"never_joined", "the program made no process group with torch.distributed, so it did "
               "not run as one rank of {}; drop --world-size or the suite's world_size"},
  kLimitUnused{"limit_unused", "the device limit applied to nothing: the program allocated on no "
               "device; let it use one, or drop --device-limit or the suite's device_limit"},

  // Reasons: why a run, or a part of it, is not judged.
  kNotRun{"not_run", "not run: peakgate was interrupted"},
  kInterrupted{"interrupted", "peakgate was interrupted"},
  kNotRecorded{"not_recorded", "the recording has no further run"},
  kNoCard{"no_card", "a headroom is asked for, and the run used no GPU of a known size"},
  kHeadroomUnsure{"headroom_unsure", "the run that was to test its headroom gave no answer: {}"},
  kTooLittleRoom{"too_little_room", "it must leave {} of the card free, and {}"},
  kNoBaseline{"no_baseline", "no baseline: {} is missing"},
  kUnsaved{"unsaved", "{}"},
  kHardlyTrained{"hardly_trained", "it hardly trained: '{}' has {}, and {} in the baseline"},
  kNoWholeRun{"no_whole_run", "an earlier release measured it, and not the whole run"},
  kNoProcess{"no_process", "process {} is in the baseline but was not measured"},
  kNoPhase{"no_phase", "there is no phase '{}', which the baseline has"},
  kNoSteps{"no_steps", "'{}' has no steps, and it has in the baseline"},
  kNoPool{"no_pool", "pool {} is in the baseline but was not measured"},
  kNoNode{"no_node", "a node has left no result: {} is missing"},
  kGarbageOrLeak{"garbage_or_leak", "the heap of {} has new growth of {} a step, and `join` cannot "
                 "tell if it is garbage or a leak; `check` of the job on one node can"},
  kNoRanks{"no_ranks", "{} of the job's {} ranks were measured, without rank {}; `join` needs "
           "every node's output"},
  kRepeatsDisagree{"repeats_disagree", "the repeats disagree on whether the program trains: run {} "
                   "had {}, and run {} had {}; if it resumes from its own checkpoint, make each "
                   "run start afresh"},

  // Notes on the measuring.
  kLeftRunning{"left_running", "killed {} of its children, which outlived the command"},
  kStepsUnseen{"steps_unseen", "no steps were seen, so only levels are judged, not growth; add {} "
               "marks"},
  kEndedByLimit{"ended_by_limit", "ended by --max-steps after {}"},
  kNoValidation{"no_validation", "no validation pass came in the trial's {}, and one may need "
                "more; --max-steps runs a trial for longer"},
  kLoneRank{"lone_rank", "one process ran as rank {} of {}, and got back what it sent"},
  kNoNcclBuffers{"no_nccl_buffers", "NCCL's own buffers are not counted; on real cards they have "
                 "taken 0.5 to 0.7 GB for each process group, and 3.3 GB for an all-to-all"},
  kNotEndedByLimit{"not_ended_by_limit", "--max-steps did not end it: the program has an optimizer, "
                   "which never stepped"},
  kNoPythonSites{"no_python_sites", "this build of Python's frames cannot be read, so its sites are "
                 "native"},
  kNoNativeSites{"no_native_sites", "libunwind could not be loaded, so there are no native sites"},
  kIdleLimit{"idle_limit", "--device-limit bounded nothing: this run used no device"},
  kIdleCapacity{"idle_capacity", "--device-capacity gave no forecast: this run used no device"},
  kEmptyPipe{"empty_pipe", "{} is a pipe, which this run found empty; give the program a file, so "
             "that it can run again"},
  kLog{"log", "its output is in {}"},

  // Notes on a virtual run.
  kMadeUp{"made_up", "at {}, a made-up value decided {}, so the figures after it are estimates"},
  kMoreMadeUp{"more_made_up", "result.json has {} with a made-up value"},
  kLeftOut{"left_out", "the virtual GPU leaves out {}, so a card may need more"},
  kDiscarded{"discarded", "discarded {} that the run wrote{} {}; a virtual run's values are not "
             "real, so use --writable only for downloads"},
  kShieldKilled{"shield_killed", "the process that shields your files was killed, and the program "
                "with it; none was changed"},

  // Notes on a further run.
  kUnconfirmed{"unconfirmed", "a second run could not confirm this: {}"},
  kConfirmOnNodes{"confirm_on_nodes", "such a failure can be chance; to confirm it, run the nodes "
                  "again"},
  kForgiven{"forgiven", "a first run failed, and this second did not: it was up in {}"},
  kNoCollectedRun{"no_collected_run", "the recording has no run that tells garbage from a leak"},
  kTakenForGarbage{"taken_for_garbage", "the heap of {} grew by {} a step{}, which is taken for "
                   "garbage, since Python's collector freed as much; `check` would make sure"},
  kNoExplainingRun{"no_explaining_run", "--explain needs a run that the recording does not have"},
  kExplainOnOneNode{"explain_on_one_node", "--explain needs a second run, which one node cannot "
                    "make alone"},
  kHolderGone{"holder_gone", "the holder in {} of {} was not found: the extra run did not hold that "
              "memory"},
  kSearchFailed{"search_failed", "the search for the holder in {} of {} failed: {}"},
  kSearchCutShort{"search_cut_short", "the search for the holder in {} of {} used up its time or "
                  "memory"},

  // Notes on a baseline.
  kWritten{"written", "wrote {}"},
  kNotWritten{"not_written", "no baseline was written"},
  kUpdateFromResult{"update_from_result", "`update --from` can take the figures from this result"},
  kReplacedDamaged{"replaced_damaged", "replaced a damaged baseline: {}"},
  kOtherVariant{"other_variant", "every variant is now judged against '{}'"},
  kRunsDiffer{"runs_differ", "the runs differ by {} in {} of {}, in {}, and the highest is kept; if "
              "one filled a cache, run `update` again"},
  kBesideOldBaseline{"beside_old_baseline", "beside the old baseline, {}"},
  kAcceptsGrowth{"accepts_growth", "the baseline now accepts new growth: {} in {} of {}, {} in {}"},
  kSlowGrowth{"slow_growth", "new growth, too slow to fail: {}"},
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
  kFragments{"fragments", "live bytes did not grow like this, so it is the allocator, or copied "
             "pages, not a leak of objects: small blocks kept between large ones fragment the heap"},
  kMayBeGarbage{"may_be_garbage", "Python's collector freed as much after the last step, so this "
                "may only be garbage that waits for it; --explain tells"},
  kMappedFile{"mapped_file", "it is the pages of mapped files that grew, most in {}; the kernel can "
              "take those back, and mapping a file anew for each read keeps them low"},
  kSharedPages{"shared_pages", "it is shared memory that grew, in /dev/shm"},
  kKeptBatches{"kept_batches", "each tensor from a loader's worker keeps a descriptor and a file in "
               "/dev/shm open: .clone() what is kept of a batch"},
  kDescriptors{"descriptors", "most of the open descriptors are of {}; close each after its use"},
  kOtherLibrary{"other_library", "{} takes this from the driver by itself, so PyTorch's figures do "
                "not show it and empty_cache() does not free it"},
  kAllocatorCache{"allocator_cache", "tensors did not grow like this, so it is the allocator's "
                  "cache: a new stream gets segments of its own, and so does each larger size; "
                  "reuse streams, or pad the sizes"},
  kGraphPools{"graph_pools", "each CUDA graph keeps a pool of its own for as long as it lives: "
              "capture once and replay, or share a pool with graph(pool=...)"},
  kExpandable{"expandable", "the cache had room enough, but in pieces: set "
              "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"},
  kStillFragmented{"still_fragmented", "the cache had room enough, but in pieces between live "
                   "tensors: make those that are kept before those that pass"},
  kEmptyCache{"empty_cache", "another library asked, and cannot use PyTorch's cache: call "
              "torch.cuda.empty_cache() before it"},
  kCheckpoint{"checkpoint", "checkpointing {} could save up to {}, at the cost of a second forward"},
  kFusedOptimizer{"fused_optimizer", "the optimizer's step takes {} of temporaries, which fused=True "
                  "could save"},
  kChunkedLoss{"chunked_loss", "the cross-entropy takes {}; computing it over chunks of the batch "
               "could save most of that"},
  kEvaluationGraph{"no_grad", "this evaluation records a graph; torch.no_grad() could save up to {}"},
  kKeyValueCache{"key_value_cache", "{} is the cache of keys and values, which grows with each token "
                 "and each sequence; it is no leak"},
  kNoGrad{"no_grad", "evaluate under torch.no_grad(), so that no graph is built"},
  kLossItem{"loss_item", "keep .item() of a loss, or .detach() it, so that its graph is freed"},
  kDetach{"detach", ".detach() what is kept for a later step, so that its graph is freed"},
  kClone{"clone", ".clone() the part that is kept, so that the rest is freed"},
  kCycle{"cycle", "break the cycle, as with a weakref, or del its tensors"},
  kTraceback{"traceback", "keep the error's text, not the exception and its frames"},
  kScalars{"scalars", "keep .item() of each value, or a running sum of those"},
  kKeptTensors{"kept_tensors", "give that holder a bound, or keep less in it, as by updating a "
               "metric at each step"};
// clang-format on

}  // namespace peakgate::say
