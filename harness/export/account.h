// All that the page, the CI files and pytest say of results. Python only lays it out.
//
// It is made when a result is read, and not stored in it, so that an earlier release's result is
// told in the same way. peakgate/support/result.py has the keys.
#pragma once

#include <span>

#include "analysis/result.h"
#include "storage/json_file.h"

namespace peakgate {

/// The results as this release writes them, with an `account` in each run, under one status.
Json results_with_accounts(std::span<const Result> results);

}  // namespace peakgate
