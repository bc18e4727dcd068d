#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

bool applies(const Finding& finding, const Context& /*context*/) { return finding.is_contained; }

}  // namespace

const Excuse kWorkingMemory{
    {"working_memory", "A side phase frees its own pile before it ends.", R"(
The outputs that validation collects and frees are its working memory. They show as a `spike`, and
their slope is gated like any growth.)"},
    Excuse::Effect::kNoWarning,
    applies};

}  // namespace peakgate
