#include "runner/user_code.h"

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <string_view>

#include "record/library_folder.h"

namespace peakgate {
namespace {

using Texts = std::initializer_list<std::string_view>;

bool has_any(const std::string& text, Texts parts) {
  return std::ranges::any_of(parts,
                             [&](auto part) { return text.find(part) != std::string::npos; });
}

bool starts_with_any(const std::string& text, Texts starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool is_installed(const Frame& frame) {
  return has_any(frame.file, {"/site-packages/", "/dist-packages/"});
}

/// Python's own, generated, or a launcher in a folder of programs.
bool is_plumbing(const Frame& frame) {
  const bool is_standard =
      has_any(frame.file, {"/lib/python3", "/lib64/python3"}) && !is_installed(frame);
  const bool is_launcher = has_any(frame.file, {"/bin/"}) && !frame.file.ends_with(".py");
  const bool is_generated =
      frame.file.starts_with('<') && frame.file != "<string>" && frame.file != "<stdin>";
  return is_standard || is_launcher || is_generated ||
         (frame.file == "<string>" && frame.function != "<module>") ||
         has_any(frame.file, {"/torchinductor_", "/peakgate/attach/", "/peakgate/marks.py"});
}

bool is_framework(const Frame& frame) {
  return has_any(frame.file, {"-packages/torch", "-packages/numpy/", "lightning/",
                              "-packages/transformers/", "-packages/accelerate/"});
}

bool is_library_function(const Frame& frame) {
  return starts_with_any(frame.function,
                         {"at::", "c10::", "torch::", "std::", "__gnu_cxx::", "operator new",
                          "peakgate::probe::", "peakgate::sim", "benchmark::"}) ||
         has_any(frame.module, {"/libpeakgate_"});
}

bool is_users_native(const Frame& frame) {
  if (is_library_function(frame)) return false;
  const bool is_library = is_in_library_folder(frame.module);
  if (frame.file.empty()) return !is_library;
  const bool is_library_source =
      has_any(frame.file,
              {"/include/c++/", "/include/ATen/", "/include/c10/", "/include/torch/", "/pybind11/",
               "/usr/include/", "/aten/src/", "/torch/csrc/", "/include/peakgate/"});
  // Some of the system's libraries come with line tables, but not with their sources.
  return !is_library_source && (!is_library || std::filesystem::exists(frame.file));
}

/// Lower is likelier to be the line that the user would change.
int distance_from_user(const Frame& frame) {
  if (!frame.module.empty()) {
    if (is_users_native(frame)) return 0;
    const bool is_allocator =
        has_any(frame.module, {"/libc10", "/libc.so", "/libstdc++", "/libpeakgate_"});
    return is_allocator || frame.function.empty() ? 5 : 4;
  }
  if (is_plumbing(frame)) return 3;
  if (!is_installed(frame)) return 0;
  return is_framework(frame) ? 2 : 1;
}

}  // namespace

bool is_in_library_folder(const std::string& module) {
  return record::is_in_library_folder(module.c_str()) && has_any(module, {".so"});
}

bool outranks_libraries(const Frame& frame) { return distance_from_user(frame) < 4; }

const Frame& users_frame(std::span<const Frame> stack) {
  return *std::ranges::min_element(stack, {}, distance_from_user);
}

}  // namespace peakgate
