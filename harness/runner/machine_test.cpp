#include <fmt/format.h>
#include <gtest/gtest.h>

#include "record/proc_file.h"
#include "runner/host_capacity.h"
#include "support/files.h"
#include "support/temporary_folder.h"

namespace peakgate {
namespace {

constexpr Bytes kInstalled = 1'000'000;

Bytes capacity_with(const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  for (const auto& [name, text] : files) write_file_atomically(root.path() / name, text);
  return host_capacity(kInstalled, root.path());
}

TEST(HostCapacity, IsTheLeastLimitAboveTheProcessInVersion2) {
  const auto with = [](const std::string& job, const std::string& step) {
    return capacity_with(
        {{"proc/self/cgroup", "0::/job/step\n"},
         {"proc/self/mountinfo", "30 24 0:26 / /a\\040b rw shared:4 - cgroup2 cgroup2 rw\n"},
         {"a b/other/memory.max", "1\n"},
         {"a b/job/memory.max", job},
         {"a b/job/step/memory.max", step}});
  };
  EXPECT_EQ(with("4096\n", "max\n"), 4096);
  EXPECT_EQ(with("8192\n", "4096\n"), 4096);
  EXPECT_EQ(with("max\n", "max\n"), kInstalled);
  EXPECT_EQ(with("2000000\n", ""), kInstalled);
}

TEST(HostCapacity, IsTheLimitOfAContainerInVersion1) {
  const auto with = [](const std::string& own, const std::string& inherited) {
    return capacity_with({{"proc/self/cgroup", "5:cpu:/x\n4:blkio,memory:/docker/a:b\n0::/\n"},
                          {"proc/self/mountinfo",
                           "31 24 0:27 /x /cpu ro - cgroup cgroup rw,cpu\n"
                           "32 24 0:28 /docker/a:b /memory ro - cgroup cgroup rw,blkio,memory\n"
                           "33 24 0:28 /docker/c /others ro - cgroup cgroup rw,blkio,memory\n"},
                          {"others/memory.limit_in_bytes", "1\n"},
                          {"memory/memory.limit_in_bytes", own},
                          {"memory/memory.stat", "rss 5\nhierarchical_memory_limit " + inherited}});
  };
  const std::string none = "9223372036854771712\n";
  EXPECT_EQ(with("4096\n", none), 4096);
  EXPECT_EQ(with(none, "8192\n"), 8192);
  EXPECT_EQ(with(none, none), kInstalled);
}

TEST(HostCapacity, IsWhatIsInstalledWithoutCgroups) { EXPECT_EQ(capacity_with({}), kInstalled); }

TEST(ProcFile, FindsFiguresAfterALineOfAnyLength) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "status";
  std::vector<std::size_t> lengths{0, 20'000, 700'000};
  for (std::size_t length = 4030; length < 4100; ++length) lengths.push_back(length);
  for (const std::size_t length : lengths) {
    write_file_atomically(path, fmt::format("Name:\tx\nGroups:\t{0}\nVmHWM:\t  123456 kB\n"
                                            "VmRSS:\t7 kB\nCpus_allowed:\t{0}\n",
                                            std::string(length, '1')));
    const record::ProcFile status(path.c_str());
    EXPECT_EQ(status.bytes("\nVmHWM:"), 123456 * 1024) << length;
    EXPECT_EQ(status.bytes("\nVmRSS:"), 7 * 1024) << length;
    EXPECT_EQ(status.bytes("\nRssAnon:"), -1) << length;
  }
}

}  // namespace
}  // namespace peakgate
