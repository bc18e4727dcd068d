# A preloaded library brings no C++ runtime into the program, so it has no exceptions of its own;
# the program's still pass through its frames.
function(_peakgate_preloaded_library name)
  add_library(${name} SHARED ${ARGN})
  peakgate_target(${name} MEASURED)
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    SKIP_BUILD_RPATH ON)
  target_compile_options(${name} PRIVATE
    -O2 -fno-plt -fno-stack-protector -fno-exceptions -fno-rtti
    -fasynchronous-unwind-tables -U_GLIBCXX_ASSERTIONS
    # The compiler must not turn one hook into a call of another.
    -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free)
  target_link_options(${name} PRIVATE -nodefaultlibs LINKER:-z,defs LINKER:-z,now)
  target_link_libraries(${name} PUBLIC peakgate::marks PRIVATE -lc -ldl -lpthread -lgcc)
endfunction()

set(native_frames library_imports.cpp loaded_objects.cpp native_frames.cpp unwinder.cpp
  unwinder_caches.cpp)
_peakgate_preloaded_library(peakgate_probe
  ages.cpp alarm.cpp api.cpp autograd_hooks.cpp block_table.cpp free_tuples.cpp heap_hooks.cpp
  lanes.cpp ledger.cpp libtorch.cpp loader_hooks.cpp new_hooks.cpp next_symbol.cpp old_blocks.cpp
  optimizer_hooks.cpp peaks.cpp python_api.cpp python_attach.cpp python_explain.cpp
  python_frames.cpp python_garbage.cpp python_heap.cpp python_lines.cpp python_module.cpp
  python_text.cpp record_writer.cpp refusal.cpp resident.cpp sampler.cpp session.cpp
  shared_memory.cpp site_sampling.cpp sites.cpp stacks.cpp tensor_hooks.cpp timeline.cpp
  watch.cpp watch_pools.cpp watch_sites.cpp watch_stacks.cpp watches.cpp
  ${native_frames})
target_link_libraries(peakgate_probe PRIVATE LibUnwind::Headers)
_peakgate_preloaded_library(peakgate_cuda_limit block_table.cpp cuda_limit.cpp next_symbol.cpp)

add_library(peakgate_linked_probe INTERFACE)
add_library(peakgate::probe ALIAS peakgate_linked_probe)
_peakgate_link_first(peakgate_linked_probe peakgate_probe)

peakgate_test(probe block_table.cpp block_table_test.cpp step_finding_test.cpp)
peakgate_test(native_frames ${native_frames} native_frames_test.cpp
  MEASURED LINK LibUnwind::Headers Threads::Threads ${CMAKE_DL_LIBS})
if(PEAKGATE_TESTS)
  target_compile_definitions(native_frames_test PRIVATE PEAKGATE_LIBUNWIND="${LibUnwind_RUNTIME}")
endif()
