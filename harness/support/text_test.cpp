#include "support/text.h"

#include <gtest/gtest.h>

namespace peakgate {
namespace {

TEST(Text, PrintableKeepsUnicodeAndReplacesControlsAndBrokenBytes) {
  EXPECT_EQ(printable("época 训练"), "época 训练");
  EXPECT_EQ(printable("a\x1b[31m\n"), "a?[31m?");
  EXPECT_EQ(printable("\xff|\xe8\xae|\xc0\xaf|\xed\xa0\x80"),
            "?|?"
            "?|?"
            "?|?"
            "?"
            "?");
}

TEST(Text, AnUnknownNameGetsTheNearestOnlyIfItIsNear) {
  EXPECT_EQ(unknown_name("key", "flor", {"share", "floor"}),
            "unknown key 'flor' (did you mean 'floor'?); valid: share, floor");
  EXPECT_EQ(unknown_name("key", "x", {"share"}), "unknown key 'x'; valid: share");
}

TEST(Text, SwappedLettersCapitalsAndShortFormsAreNear) {
  for (const char* typed : {"fodler", "FOLDER", "fldr", "folder_name"}) {
    EXPECT_NE(unknown_name("key", typed, {"floor", "folder"}).find("mean 'folder'"),
              std::string::npos)
        << typed;
  }
}

TEST(Text, ShellLinesQuoteOnlyWhatNeedsIt) {
  EXPECT_EQ(shell_line({"./a", "--b=1", "c d", "it's", ""}), R"(./a --b=1 'c d' 'it'\''s' '')");
}

}  // namespace
}  // namespace peakgate
