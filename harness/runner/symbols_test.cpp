#include "runner/symbols.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>

#include "runner/function_name.h"

namespace peakgate {
namespace {

namespace fs = std::filesystem;
using ::testing::_;
using ::testing::ElementsAre;
using ::testing::FieldsAre;

constexpr const char* kSource = PEAKGATE_SAMPLE_SOURCE;

struct Call {
  std::uint64_t offset = 0;
  int line = 0;
  int outer_line = 0;
};

/// Works on its own copy of one build of symbols_test_program.cpp.
class SymbolsTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "peakgate-symbols-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    program = folder / "program";
  }
  void TearDown() override { fs::remove_all(folder); }

  void shell(const std::string& command) const {
    const std::string line = "cd '" + folder.string() + "' && " + command;
    ASSERT_EQ(std::system(line.c_str()), 0) << line;  // NOLINT(bugprone-command-processor)
  }
  void objcopy(const std::string& arguments) const { shell("'" PEAKGATE_OBJCOPY "' " + arguments); }

  void use_build(const std::string& build) {
    fs::copy_file(fs::path(PEAKGATE_SAMPLE_FOLDER) / ("symbols_sample_" + build), program,
                  fs::copy_options::overwrite_existing);
    shell("./program > calls");
    std::ifstream lines(folder / "calls");
    for (Call* call : {&method, &inlined, &lambda, &inlined_lambda}) {
      ASSERT_TRUE(lines >> call->offset >> call->line >> call->outer_line);
    }
  }

  void split_off_debug_file() const {
    objcopy("--only-keep-debug program program.debug");
    objcopy("--strip-all --add-gnu-debuglink=program.debug program");
  }

  [[nodiscard]] std::vector<SourceFrame> frames(const Call& call) const {
    return Symbols().frames_at(program, call.offset);
  }
  [[nodiscard]] SourceFrame at(int line, const std::string& function) const {
    return {kSource, line, function, program};
  }
  [[nodiscard]] SourceFrame without_source(const std::string& function) const {
    return {"", 0, function, program};
  }

  fs::path folder;
  std::string program;
  Call method, inlined, lambda, inlined_lambda;
};

class FullDebugInfo : public SymbolsTest, public ::testing::WithParamInterface<std::string> {};

TEST_P(FullDebugInfo, GivesEachCallItsLineAndFunction) {
  use_build(GetParam());
  EXPECT_THAT(frames(method), ElementsAre(at(method.line, "sample::Model::forward")));
  EXPECT_THAT(frames(inlined), ElementsAre(at(inlined.line, "sample::inlined"),
                                           at(inlined.outer_line, "sample::train")));
  EXPECT_THAT(frames(lambda), ElementsAre(at(lambda.line, "sample::train::{lambda}")));
  EXPECT_THAT(frames(inlined_lambda),
              ElementsAre(at(inlined_lambda.line, "sample::train::{lambda}"),
                          at(inlined_lambda.outer_line, "sample::train")));
}

INSTANTIATE_TEST_SUITE_P(Builds, FullDebugInfo, ::testing::Values("dwarf4", "dwarf5", "fixed"),
                         [](const auto& build) { return build.param; });

TEST_F(SymbolsTest, BriefDebugInfoIsEnoughForLines) {
  use_build("brief");
  EXPECT_THAT(frames(method), ElementsAre(at(method.line, "sample::Model::forward")));
  EXPECT_THAT(frames(inlined), ElementsAre(FieldsAre(kSource, inlined.line, _, program),
                                           at(inlined.outer_line, "sample::train")));
}

TEST_F(SymbolsTest, WithoutDebugInfoGivesTheSymbol) {
  use_build("dwarf5");
  objcopy("--strip-debug program");
  EXPECT_THAT(frames(inlined), ElementsAre(without_source("sample::train")));
  objcopy("--strip-all program");
  EXPECT_THAT(frames(inlined), ElementsAre(without_source("")));
}

TEST_F(SymbolsTest, FollowsADebugLinkOnlyToTheSameBuild) {
  // The first has a build ID, and the second only the link's checksum.
  for (const char* build : {"dwarf5", "dwarf4"}) {
    use_build(build);
    split_off_debug_file();
    EXPECT_THAT(frames(method), ElementsAre(at(method.line, "sample::Model::forward")));
    objcopy("--only-keep-debug '" PEAKGATE_SAMPLE_FOLDER "/symbols_sample_brief' program.debug");
    EXPECT_THAT(frames(method), ElementsAre(without_source("")));
  }
}

TEST_F(SymbolsTest, GivesOnlyTheModuleForWhatIsNotOne) {
  const Call call{.offset = 0x1234};
  EXPECT_THAT(frames(call), ElementsAre(without_source("")));
  std::ofstream(program) << "#!/bin/sh\n";
  EXPECT_THAT(frames(call), ElementsAre(without_source("")));
  fs::remove(program);
  ASSERT_EQ(mkfifo(program.c_str(), 0600), 0);
  EXPECT_THAT(frames(call), ElementsAre(without_source("")));
}

TEST_F(SymbolsTest, GivesOnlyTheModuleForAnAddressOutsideIt) {
  use_build("dwarf5");
  EXPECT_THAT(frames({.offset = 0}), ElementsAre(without_source("")));
  EXPECT_THAT(frames({.offset = 1ULL << 40}), ElementsAre(without_source("")));
}

TEST_F(SymbolsTest, SurvivesADamagedModule) {
  use_build("dwarf5");
  std::ifstream file(program, std::ios::binary);
  const std::string whole(std::istreambuf_iterator<char>(file), {});
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (int round = 0; round < 300; ++round) {
    std::string damaged = whole;
    for (int byte = 0; byte < 30; ++byte) {
      damaged[random() % damaged.size()] = static_cast<char>(random());
    }
    if (round % 10 == 0) damaged.resize(random() % damaged.size());
    std::ofstream(program, std::ios::binary) << damaged;
    EXPECT_FALSE(frames(inlined_lambda).empty());
  }
}

TEST(ShortFunctionName, KeepsOnlyTheQualifiedName) {
  const std::vector<std::array<const char*, 2>> names{
      {"main", "main"},
      {"work.constprop.0", "work"},
      {"memcpy@@GLIBC_2.14", "memcpy"},
      {"_ZN3c109alloc_cpuEm.cold", "c10::alloc_cpu"},
      {"_ZN2at12_GLOBAL__N_14nameB5cxx11Ev", "at::name"},
      {"_ZNSt6vectorIiSaIiEED2Ev", "std::vector::~vector"},
      {"_ZThn8_N1A1fEv", "A::f"},
      {"_Znam", "operator new[]"},
      {"_ZZ5trainvENK3$_0clEi", "train::{lambda}"},
      {"_ZZNK1A1fEvENKUliE0_clEi", "A::f::{lambda}"},
      {"std::map<int, long> const& a::get<void (*)(int)>(int) &&", "a::get"},
      {"bool operator< <int>(A<int>, A<int>)", "operator<"},
      {"A::operator<<(int)", "A::operator<<"},
      {"A::operator()(int) const", "A::operator()"},
      {"A::operator unsigned long() const", "A::operator unsigned long"},
      {"void call<&A::operator->, 1>()", "call"},
      {"std::enable_if<(2)<(3), void>::type f<2>()", "f"},
      {"decltype ({parm#1}.x) f<A>(A)", "f"},
  };
  for (const auto& [symbol, expected] : names) EXPECT_EQ(short_function_name(symbol), expected);
}

TEST(ShortFunctionName, KeepsTheStartOfWhatCannotBeDemangled) {
  EXPECT_EQ(short_function_name("_ZN3c1012_GLOBAL__N_14wrapIN2at"), "c10::wrap");
  EXPECT_EQ(short_function_name("_Z"), "_Z");
}

}  // namespace
}  // namespace peakgate
