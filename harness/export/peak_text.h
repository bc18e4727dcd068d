// What a peak is made of, in words.
#pragma once

#include <string>
#include <vector>

#include "analysis/result.h"
#include "export/table.h"

namespace peakgate {

struct ShownPeak {
  std::string process;
  std::string pool;
  const Composition* now = nullptr;
  const Composition* before = nullptr;  // Null if there is no baseline, or it has none.
};

/// The peak that says most: that of the worst regression that is in one, or else the first
/// process's on a device, or on the host.
std::optional<ShownPeak> main_peak_of(const RunResult& run);

/// Whether the main peak is what failed.
bool is_explained_by_peak(const RunResult& run);

/// None beside growth, which has advice of its own.
Remark advice_on(const ShownPeak& peak, const RunResult& run);

/// "GPU tensors peak at 21.0 GiB, up by 3.20 GiB, in epoch 0, train step 2, in backward of
/// layers.3.mlp".
std::string describe(const ShownPeak& peak, const std::string& device);

/// For each kind: its name, size, change, module, that module's part, and line. Any may be empty.
std::vector<std::vector<std::string>> kind_rows(const ShownPeak& peak);

std::string kind_table(const ShownPeak& peak, const Palette& palette, const std::string& indent);

/// "activations are up by 3.20 GiB, most in layers.*.mlp, at model.py:12", for the first of those
/// rows.
std::string leading_kind(const ShownPeak& peak);

/// "activations of layers.*.mlp"; empty if the regression names no kind.
std::string what_grew(const Comparison& regression);

}  // namespace peakgate
