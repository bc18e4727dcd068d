add_library(peakgate_probe SHARED
  api.cpp block_table.cpp heap_hooks.cpp ledger.cpp libtorch.cpp new_hooks.cpp next_symbol.cpp
  optimizer_hooks.cpp record_writer.cpp resident.cpp sampler.cpp session.cpp tensor_hooks.cpp
  timeline.cpp)
peakgate_target(peakgate_probe MEASURED)
set_target_properties(peakgate_probe PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  SKIP_BUILD_RPATH ON)
target_link_libraries(peakgate_probe PUBLIC peakgate::marks)

# The probe brings no C++ runtime into the program, so it has no exceptions of its own; the
# program's still pass through its frames. The compiler must not turn one hook into a call of another.
target_compile_options(peakgate_probe PRIVATE
  -O2 -fno-exceptions -fno-rtti -fasynchronous-unwind-tables -fno-builtin-malloc -fno-builtin-calloc
  -fno-builtin-realloc -fno-builtin-free -U_GLIBCXX_ASSERTIONS)
target_link_options(peakgate_probe PRIVATE -nodefaultlibs LINKER:-z,defs LINKER:-z,now)
target_link_libraries(peakgate_probe PRIVATE -lc -ldl -lpthread -lgcc)

peakgate_test(probe block_table.cpp block_table_test.cpp)
