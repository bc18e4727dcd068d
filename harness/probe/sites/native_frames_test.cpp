#include "probe/sites/native_frames.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <thread>

#include "probe/sites/unwinder.h"

namespace peakgate::probe::native_frames {
namespace {

using ::testing::EndsWith;

/// Whether a stack taken `depth` calls further in reaches this function's caller.
// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] bool sees_caller(int depth = 0, const void* caller = nullptr) {
  if (caller == nullptr) caller = __builtin_return_address(0);
  if (depth > 0) return sees_caller(depth - 1, caller);
  std::array<void*, 256> returns{};
  const std::span<void*> stack(returns.data(), capture(returns));
  return std::ranges::find(stack, caller) != stack.end();
}

/// With nothing cached, so that it takes every slow path.
bool new_thread_sees_caller() {
  unwinder::forget_frames();
  bool seen = false;
  std::thread([&] { seen = sees_caller(); }).join();
  return seen;
}

/// Runs `check` in a child process, which is ended if it hangs.
template <typename Check>
bool holds_in_child(Check check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

std::atomic<std::int64_t> mapped_bytes = 0;
void account(std::int64_t bytes) { mapped_bytes += bytes; }

class NativeFrames : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    descriptors_before = open_descriptors();
    raise_before = dlsym(RTLD_DEFAULT, "_Unwind_RaiseException");
    backtrace_before = dlsym(RTLD_DEFAULT, "backtrace");
    ASSERT_FALSE(start("/no/such/libunwind.so", account));
    ASSERT_FALSE(start("libm.so.6", account));
    ASSERT_FALSE(sees_caller());
  }
  void SetUp() override {
    static const bool started = start(PEAKGATE_LIBUNWIND, account);
    ASSERT_TRUE(started);
  }

  static inline std::ptrdiff_t descriptors_before = 0;
  static inline void* raise_before = nullptr;
  static inline void* backtrace_before = nullptr;
};

TEST_F(NativeFrames, ReachesCallersFarOut) {
  EXPECT_TRUE(sees_caller());
  EXPECT_TRUE(sees_caller(200));
}

TEST_F(NativeFrames, FillsNoMoreThanItIsGiven) {
  std::array<void*, 3> returns{};
  EXPECT_EQ(capture(std::span(returns).first(2)), 2);
  EXPECT_EQ(returns[2], nullptr);
  EXPECT_EQ(capture({}), 0);
}

TEST_F(NativeFrames, LeavesTheProgramItsOwnUnwinder) {
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"), raise_before);
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "backtrace"), backtrace_before);
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "unw_backtrace"), nullptr);
}

TEST_F(NativeFrames, ThreadsTakeTurnsWithOneCacheThatCanBeEmptied) {
  ASSERT_TRUE(sees_caller());
  const std::int64_t one_cache = mapped_bytes;
  EXPECT_GE(one_cache, 256 << 10);
  for (int round = 0; round < 20; ++round) {
    std::thread([&] {
      if (round % 2 == 0) unwinder::forget_frames();
      EXPECT_TRUE(sees_caller());
      EXPECT_EQ(mapped_bytes, one_cache);
    }).join();
  }
}

TEST_F(NativeFrames, OpensNoDescriptor) {
  EXPECT_TRUE(new_thread_sees_caller());
  EXPECT_EQ(open_descriptors(), descriptors_before);
}

TEST_F(NativeFrames, LeavesReusedDescriptorsAlone) {
  EXPECT_TRUE(holds_in_child([] {
    const int file = open("/proc/self/exe", O_RDONLY);
    for (int number = 3; number < 64; ++number) dup2(file, number);
    return new_thread_sees_caller() && lseek(file, 0, SEEK_CUR) == 0;
  }));
}

TEST_F(NativeFrames, FitsOnTheSmallestStack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN), 0);
  const auto run = [](void* seen) -> void* {
    *static_cast<bool*>(seen) = sees_caller();
    return nullptr;
  };
  bool seen = false;
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &seen), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  EXPECT_TRUE(seen);
}

TEST_F(NativeFrames, SurvivesGeneratedCodeWithAWildFramePointer) {
  // push %rbp; mov $0x1000,%ebp; call *%rdi; pop %rbp; ret
  constexpr std::array<unsigned char, 10> kCode{0x55, 0xbd, 0, 0x10, 0, 0, 0xff, 0xd7, 0x5d, 0xc3};
  void* page = mmap(nullptr, kCode.size(), PROT_READ | PROT_WRITE | PROT_EXEC,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) GTEST_SKIP() << "this system allows no generated code";
  std::memcpy(page, kCode.data(), kCode.size());
  const auto call = reinterpret_cast<bool (*)(bool (*)())>(page);
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(call([] { return sees_caller(); }));
  }
  Module module{};
  EXPECT_FALSE(locate(page, module));
  munmap(page, kCode.size());
}

TEST_F(NativeFrames, WorksInChildrenForkedWhileThreadsUnwind) {
  std::atomic<bool> done = false;
  std::thread busy([&] {
    while (!done) new_thread_sees_caller();
  });
  bool worked = true;
  for (int child = 0; child < 100 && worked; ++child) {
    worked = holds_in_child(new_thread_sees_caller);
  }
  done = true;
  busy.join();
  EXPECT_TRUE(worked);
  EXPECT_TRUE(sees_caller());
}

TEST_F(NativeFrames, WorksWhileLibrariesComeAndGo) {
  std::atomic<bool> done = false;
  std::thread loader([&] {
    while (!done) {
      if (void* library = dlopen("libresolv.so.2", RTLD_NOW)) dlclose(library);
    }
  });
  for (int round = 0; round < 100; ++round) EXPECT_TRUE(new_thread_sees_caller());
  done = true;
  loader.join();
}

TEST_F(NativeFrames, DoesNotWaitForTheLoadersLock) {
  if (dlsym(RTLD_DEFAULT, "_dl_find_object") == nullptr) GTEST_SKIP() << "needs glibc 2.35";
  const auto with_lock_held = [](dl_phdr_info* /*info*/, std::size_t /*size*/, void* /*data*/) {
    bool worked = false;
    std::thread([&] {
      Module module{};
      worked = sees_caller() && locate(__builtin_return_address(0), module);
    }).join();
    return worked ? 1 : -1;
  };
  EXPECT_TRUE(holds_in_child([&] { return dl_iterate_phdr(with_lock_held, nullptr) == 1; }));
}

TEST_F(NativeFrames, LocatesTheProgramAndItsLibraries) {
  Module module{};
  ASSERT_TRUE(locate(reinterpret_cast<const void*>(&open_descriptors), module));
  EXPECT_EQ(module.path, std::filesystem::read_symlink("/proc/self/exe"));

  const void* in_libc = dlsym(RTLD_DEFAULT, "getpid");
  Dl_info libc{};
  ASSERT_NE(dladdr(in_libc, &libc), 0);
  ASSERT_TRUE(locate(in_libc, module));
  EXPECT_THAT(module.path, EndsWith("/libc.so.6"));
  EXPECT_EQ(module.base, reinterpret_cast<std::uintptr_t>(libc.dli_fbase));

  EXPECT_FALSE(locate(&module, module));
  EXPECT_FALSE(locate(nullptr, module));
}

}  // namespace
}  // namespace peakgate::probe::native_frames
