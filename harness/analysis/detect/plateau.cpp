#include <algorithm>

#include "analysis/detect/detect.h"

namespace peakgate {
namespace {

constexpr Threshold kLateShare{5,
                               "It is still open if over {n}% of it came in the last quarter of "
                               "the steps, as it may yet rise again."};
constexpr std::array kThresholds{kLateShare};

}  // namespace

const Rule kPlateauRule{"plateau", "A level grew, and then slowed or stopped.", R"(
This is a cache, or state that is made lazily. It is looked for in the main phase of a pool that has
no leak. The output says "stopped" only if it is not open. Reserved memory that rises only in the
second step has no plateau, since that is the first step to run beside the optimizer's state.)",
                        kThresholds};

std::optional<Finding> plateau(const StepSeries& series) {
  if (series.rises().empty() || is_still_rising(series.rises(), series.lasting_points()))
    return std::nullopt;
  if (pool_family(series.pool()) == kReservedFamily && series.rises().back().at.step <= 2)
    return std::nullopt;
  Finding result =
      series.finding(Shape::kPlateau, std::ranges::max(series.rises(), {}, &Rise::bytes).at);
  for (const Rise& rise : series.rises()) {
    result.bytes += rise.bytes;
    result.blocks += rise.blocks;
  }
  Bytes lately = 0;
  for (const Rise& rise : series.rises()) {
    if ((series.points().back().step - rise.at.step) * 4 <= length_of(series.points()))
      lately += rise.bytes;
  }
  result.is_open = lately * (100 / kLateShare.value) > result.bytes;
  return result;
}

}  // namespace peakgate
