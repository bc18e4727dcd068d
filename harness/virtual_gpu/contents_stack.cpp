#include "virtual_gpu/contents_stack.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <climits>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "record/virtual_gpu.h"
#include "virtual_gpu/calls.h"
#include "virtual_gpu/memory.h"

namespace peakgate::virtual_gpu::contents {
namespace {

/// Twice what the arguments of a kernel may take. Further up lie mostly those of earlier calls.
constexpr std::size_t kNearBytes = 8 << 10;

struct Reader {
  std::string_view symbol;  // A part of the mangled name.
  std::string_view what;    // Empty for a read that is taken for logging.
};

/// The first that is on the stack decides.
constexpr auto kReaders = std::to_array<Reader>({
    {"10is_nonzero", "a branch on is_nonzero"},
    {"nonzero", "the size of nonzero"},
    {"unique", "the size of unique"},
    {"repeat_interleave", "the size of repeat_interleave"},
    {"7one_hot", "the size of one_hot"},
    {"bincount", "the size of bincount"},
    {"6Tensor4itemIb", "a truth value that item read"},
    {"6Tensor4itemIfE", ""},
    {"6Tensor4itemIdE", ""},
    {"6Tensor4itemIN3c10", ""},
    {"4_ops4item", "a number that item read"},
    {"6native5copy_", ""},
});

struct Stack {
  std::array<Address, 96> returns{};
  std::size_t depth = 0;

  [[nodiscard]] std::span<const Address> all() const { return {returns.data(), depth}; }
};

Stack this_stack() {
  Stack stack;
  const auto add = [](_Unwind_Context* context, void* data) {
    Stack& found = *static_cast<Stack*>(data);
    found.returns[found.depth++] = _Unwind_GetIP(context);
    return found.depth < found.returns.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(add, &stack);
  return stack;
}

/// Looking up symbols takes milliseconds. A stack that loses its place here is only looked up
/// again.
bool is_new(const Stack& stack) {
  static std::mutex mutex;
  static std::array<Address, 1021> seen{};
  Address hash = 1;
  for (const Address address : stack.all()) hash = (hash ^ address) * 0x100'0000'01b3;
  const std::scoped_lock hold(mutex);
  return std::exchange(seen[hash % seen.size()], hash) != hash;
}

std::string own_program() {
  std::array<char, PATH_MAX> path{};
  return readlink("/proc/self/exe", path.data(), path.size() - 1) > 0 ? path.data() : "";
}

}  // namespace

[[gnu::noinline]] std::span<const Address> nearest_stack() {
  thread_local Address bottom = 0;
  thread_local std::size_t size = 0;
  if (pthread_attr_t attributes;
      size == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* lowest = nullptr;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    bottom = memory::address_of(lowest);
  }
  const auto* const here = static_cast<const Address*>(__builtin_frame_address(0));
  const std::size_t below = memory::address_of(here) - bottom;
  if (below >= size) return {};  // A coroutine's stack, whose end is not known.
  return {here, std::min(size - below, kNearBytes) / sizeof(Address)};
}

void report_native_read() {
  const Stack stack = this_stack();
  if (!is_new(stack)) return;
  const auto* reader = kReaders.end();
  std::string frames;
  for (const Address address : stack.all()) {
    Dl_info info{};
    link_map* module = nullptr;
    if (dladdr1(memory::pointer_to(address - 1), &info, reinterpret_cast<void**>(&module),
                RTLD_DL_LINKMAP) == 0) {
      continue;
    }
    const std::string_view name = info.dli_sname == nullptr ? "" : info.dli_sname;
    reader = std::find_if(kReaders.begin(), reader, [&](const Reader& candidate) {
      return name.find(candidate.symbol) != std::string_view::npos;
    });
    const std::string path = module->l_name[0] == '\0' ? own_program() : module->l_name;
    frames += "\t" + path + "\t" + std::to_string(address - module->l_addr) + "\t";
  }
  const std::string_view what = reader == kReaders.end() ? "a read of the device" : reader->what;
  if (!what.empty()) report(record::kMadeUpKey, std::string(what) + frames);
}

}  // namespace peakgate::virtual_gpu::contents
