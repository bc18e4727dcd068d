// Marks with no LibTorch and nothing linked. It is also built with a malloc of its own.
#include <cstdlib>
#include <utility>

#include "peakgate/marks.h"

#ifdef OWN_MALLOC
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" void* __libc_malloc(std::size_t bytes);  // NOLINT(bugprone-reserved-identifier)
extern "C" void* malloc(std::size_t bytes) noexcept { return __libc_malloc(bytes); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

int main(int argc, char** argv) {
  for (int i = 0; i < 4; ++i) {
    const peakgate::Epoch epoch;
    for (const auto& [name, steps] : {std::pair{argc > 1 ? argv[1] : "train", 30},
                                      std::pair{"validation", 5}, std::pair{"epoch_end", 0}}) {
      const peakgate::Phase phase(name);
      for (int j = 0; j < steps; ++j) const peakgate::Step step;
    }
  }
}
