// The keys of a suite file that say how a run is made and judged. Each complaint names its line.
#pragma once

#include <string>
#include <vector>

#include "storage/suite.h"
#include "storage/toml_file.h"

namespace peakgate {

/// Changes only those that the table gives.
void read_tolerances(const toml::node& node, Tolerances& tolerances);

/// `key` is virtual_gpu, gpu_count or writable.
void read_gpu_key(const std::string& key, const toml::node& node, GpuChoice& choice);

/// Reads the keys that scenarios and commands share, and returns those of `own_keys` that are
/// there.
toml_file::Entries read_shared_keys(const std::string& name, const toml::node& node,
                                    const std::vector<std::string>& own_keys,
                                    Tolerances& tolerances, Conditions& conditions);

}  // namespace peakgate
