// Where each release of CPython keeps what python_frames reads: byte offsets in an ordinary 64-bit
// build. To add a release, print these with offsetof from its headers, with Py_BUILD_CORE defined.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace peakgate::probe::python_frames {

inline constexpr int kAbsent = -1;

enum class LineFormat : std::uint8_t {
  kSteps,      ///< co_lnotab, to 3.9.
  kRanges,     ///< co_linetable of 3.10.
  kLocations,  ///< co_linetable from 3.11.
};

struct Layout {
  int minor_version;
  struct {
    int cframe;  ///< Where present, `current_frame` is a field of what this points to.
    int current_frame;
  } thread;
  struct {
    int previous;
    int code;
    int instruction;  ///< A pointer into `code.bytecode` where that is present, else an index.
    int owner;
  } frame;
  struct {
    int first_line;
    int file;
    int name;
    int line_table;
    int bytecode;
    int first_traceable;  ///< The index of the first instruction after the frame's set-up.
  } code;
  struct {
    int ascii_header;
    int compact_header;
  } str;
  int bytes_per_index;  ///< The unit of `frame.instruction` as an index.
  LineFormat line_format;
};

// clang-format off
inline constexpr std::array<Layout, 7> kLayouts{{
    {8,  {kAbsent, 24}, {24, 32, 104, kAbsent}, {40, 104, 112, 120, kAbsent, kAbsent}, {48, 72}, 1,
     LineFormat::kSteps},
    {9,  {kAbsent, 24}, {24, 32, 104, kAbsent}, {40, 104, 112, 120, kAbsent, kAbsent}, {48, 72}, 1,
     LineFormat::kSteps},
    {10, {kAbsent, 24}, {24, 32, 96, kAbsent},  {40, 104, 112, 120, kAbsent, kAbsent}, {48, 72}, 2,
     LineFormat::kRanges},
    {11, {56, 8},       {48, 32, 56, 69},       {72, 112, 120, 136, 184, 168},         {48, 72}, 2,
     LineFormat::kLocations},
    {12, {56, 0},       {8, 0, 56, 70},         {68, 112, 120, 136, 192, 176},         {40, 56}, 2,
     LineFormat::kLocations},
    {13, {kAbsent, 72}, {8, 0, 56, 70},         {68, 112, 120, 136, 200, 184},         {40, 56}, 2,
     LineFormat::kLocations},
    {14, {kAbsent, 72}, {8, 0, 56, 74},         {68, 112, 120, 136, 208, 192},         {40, 56}, 2,
     LineFormat::kLocations},
}};
// clang-format on

// The same in all of these releases.
inline constexpr int kReferenceCount = 0;
inline constexpr int kType = 8;
inline constexpr int kLength = 16;  ///< Of a str or a bytes.
inline constexpr int kBytesData = 32;
inline constexpr int kStrHash = 24;
inline constexpr int kStrState = 32;
inline constexpr int kOwnedByGenerator = 1;
inline constexpr int kFirstShimOwner = 3;      ///< From here on, a frame only marks a call from C.
inline constexpr unsigned kReferenceTags = 3;  ///< Low bits that 3.14 uses in a frame's pointers.

/// The line of the instruction `offset` bytes into the bytecode. One that the compiler made up has
/// no line of its own, and gets the last before it. PyCode_Addr2Line would do, but under a tracer
/// it reads caches that another thread may be building; the tables themselves never change.
int line_at(LineFormat format, std::span<const std::uint8_t> table, int first_line, int offset);

/// Copies a Python str into `text` as terminated, valid UTF-8, without calling Python. If it is too
/// long its end is kept, which for a path is the file's name. A lone surrogate becomes U+FFFD.
void copy_as_utf8(const Layout& layout, const void* str, std::span<char> text);

}  // namespace peakgate::probe::python_frames
