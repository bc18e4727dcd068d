#include "storage/baseline_file.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "support/error.h"
#include "support/files.h"

namespace peakgate {
namespace {

TEST(BaselineFile, OneThatCouldNotBeReadAgainLeavesTheOldOne) {
  const std::filesystem::path path = testing::TempDir() + std::to_string(getpid()) + ".json";
  write_file_atomically(path, "old");
  const Baseline huge{.name = std::string(kMostJsonMiB << 20, 'x')};
  EXPECT_THROW(write_baseline(path, huge), InputError);
  EXPECT_EQ(std::filesystem::file_size(path), 3);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace peakgate
