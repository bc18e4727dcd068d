// Each verb returns the exit code, and throws InputError for bad input.
#pragma once

#include "cli/options.h"

namespace peakgate::verbs {

int init(const Options& options);
int list(const Options& options);
int run(const Options& options);
int update(const Options& options);
int check(const Options& options);
int fit(const Options& options);
int join(const Options& options);
int diff(const Options& options);
int doctor(const Options& options);
int rules(const Options& options);
int card(const Options& options);

}  // namespace peakgate::verbs
