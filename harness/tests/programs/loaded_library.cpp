// What hard_host loads and unloads.
#include <cstdlib>
#include <vector>

namespace {

const std::vector<char> kHeldWhileLoaded(5000);  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

extern "C" void* allocate(std::size_t bytes) {
  return std::malloc(bytes + kHeldWhileLoaded.size());
}
