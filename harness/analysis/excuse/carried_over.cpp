#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

bool applies(const Finding& finding, const Context& /*context*/) { return finding.is_carried_over; }

}  // namespace

const Excuse kCarriedOver{
    {"carried_over", "A side phase's pile is held through the main phase.", R"(
Its `carry_over` says more than its `accumulation`, and stands for both. The slope is still gated.)"},
    Excuse::Effect::kNoWarning,
    applies};

}  // namespace peakgate
