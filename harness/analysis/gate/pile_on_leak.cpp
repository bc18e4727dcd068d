#include <algorithm>

#include "analysis/gate/rules.h"

namespace peakgate {
namespace {

bool applies(const NewGrowth& growth) {
  const Finding& pile = growth.finding;
  const auto margin = static_cast<double>(growth.terms.tolerances->of(pile.pool).growth);
  return pile.is_drift() && pile.shape == Shape::kAccumulation &&
         std::ranges::any_of(growth.process.shapes.growth, [&](const Finding& leak) {
           return leak.shape == Shape::kLeak && leak.pool == pile.pool &&
                  leak.phase == pile.phase && leak.bytes_per_step + margin >= pile.bytes_per_step;
         });
}

}  // namespace

const GrowthExcuse kPileOnLeak{
    {"pile_on_leak", "An interpreter's caches come and go on top of a leak.", R"(
The leak then looks like a pile too. A pile that is drift is left to the leak of its phase, if it is
no steeper than that by more than a C++ heap's allowed growth.)"},
    applies};

}  // namespace peakgate
