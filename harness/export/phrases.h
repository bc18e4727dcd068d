// How results are put into words, for every export that people read.
#pragma once

#include <string>

#include "analysis/result.h"

namespace peakgate {

/// Those of `update`, new growth that does not fail, and what a second run has forgiven.
std::vector<Remark> warnings_of(const RunResult& run);
std::vector<Remark> notes_of(const RunResult& run);
std::vector<Remark> warnings_and_notes_of(const RunResult& run);

/// "4 epochs from Lightning, 80 steps from the optimizer, 20 other batches". Needs a process.
std::string extent_of(const RunResult& run);

/// Of the out-of-memory errors that the program survived; empty if there were none.
std::string caught_errors_of(const RunResult& run);

/// "heap peak in train: down by 1.00 MiB, to 3.00 MiB".
std::string describe_gain(const Comparison& better, const std::string& device);

/// "cuda:0 (virtual) of rank:1".
std::string place_of(const std::string& pool, const std::string& process,
                     const std::string& device);

/// The change in what is apart from a figure, with its sign; empty if it is small beside the rise.
std::string shift_of(const Comparison& comparison);

/// "2 x NVIDIA L4, each with 21.8 GiB for PyTorch's allocator".
std::string describe(const VirtualGpu& gpu);

/// A pool or device, with "(simulated)" after it if it is.
std::string labelled(const std::string& pool_or_device);

/// The same for a pool of a run on `device`, which says if its GPU's pools are virtual.
std::string labelled(const std::string& pool, const std::string& device);

/// "cached_eval_outputs, reported, on sim (simulated)".
std::string title_of(const RunResult& run);

/// "leak in heap: 6.10 KiB a step in train, 1.19 MiB in all".
std::string describe(const Finding& finding, const std::string& device);

/// "sim:0 (simulated) runs out of 1.00 GiB (the limit) in epoch 0, train step 1017".
std::string describe(const Forecast& forecast, const std::string& device);

/// "CPU tensors of rank:1". The words for a tensor pool are plural, and the others singular.
std::string in_words(const std::string& pool, const std::string& process,
                     const std::string& device);

std::string capitalized(std::string text);

/// "12.5%".
std::string percent(double share);

/// "12.5% of the card is free (9.80 GiB), and 15% was; 10% must be". Empty if none must be.
std::string headroom_of(const RunResult& run);

/// A line for each part, and one on fragmentation.
std::vector<std::string> describe(const CardAccount& account);

/// "model.py:41 in validation_step", or for stripped code, "libmodel.so in forward".
std::string describe(const Frame& frame);

/// "model.py:41 in validation_step: 31.0 MiB more, 32.0 MiB in all". A sampled size has "about"
/// before it.
std::string describe(const Site& site);

/// "born in validation, released in validation of the next epoch".
std::string describe(const std::optional<Life>& life);

/// "torch is 2.14.1, and was 2.11.0 " and then `when`.
std::string describe(const EnvironmentChange& change, const std::string& when);

/// A comparison's figure, with "/step" for growth.
std::string amount(const std::string& pool, Bytes figure);
std::string amount(const Comparison& comparison, Bytes bytes);

/// Where to look for a shape's cause.
std::string hint_for(Shape shape);

}  // namespace peakgate
