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

set(native_frames patching.cpp sites/loaded_objects.cpp sites/native_frames.cpp sites/unwinder.cpp)
_peakgate_preloaded_library(peakgate_probe
  alarm.cpp api.cpp descriptors.cpp imports.cpp libtorch.cpp mapped_files.cpp record_writer.cpp
  resident.cpp sampler.cpp session.cpp timeline.cpp
  device/allocators.cpp device/device_memory.cpp device/driver_hooks.cpp device/pinned.cpp
  hooks/autograd_hooks.cpp hooks/heap_hooks.cpp hooks/loader_hooks.cpp hooks/new_hooks.cpp
  hooks/next_symbol.cpp hooks/optimizer_hooks.cpp hooks/mappings.cpp hooks/tensor_hooks.cpp
  hooks/exec_hooks.cpp
  ledger/ages.cpp ledger/block_table.cpp ledger/lanes.cpp ledger/ledger.cpp ledger/old_blocks.cpp
  ledger/peaks.cpp
  peak/peak_steps.cpp peak/stages.cpp
  sites/site_sampling.cpp sites/sites.cpp sites/stacks.cpp
  python/free_tuples.cpp python/interpreter_memory.cpp python/method_cache.cpp
  python/python_api.cpp python/python_aside.cpp python/python_attach.cpp python/python_frames.cpp
  python/python_heap.cpp python/python_imports.cpp python/python_layout.cpp python/python_module.cpp
  watch/watch.cpp watch/watch_pools.cpp watch/watch_sites.cpp watch/watch_stacks.cpp
  watch/watches.cpp
  ${native_frames})
target_link_libraries(peakgate_probe PRIVATE LibUnwind::Headers)

add_library(peakgate_linked_probe INTERFACE)
add_library(peakgate::probe ALIAS peakgate_linked_probe)
_peakgate_link_first(peakgate_linked_probe peakgate_probe)

peakgate_test(probe ledger/block_table.cpp ledger/block_table_test.cpp step_finding_test.cpp)
peakgate_test(native_frames ${native_frames} sites/native_frames_test.cpp
  MEASURED LINK LibUnwind::Headers Threads::Threads ${CMAKE_DL_LIBS})
if(PEAKGATE_TESTS)
  target_compile_definitions(native_frames_test PRIVATE PEAKGATE_LIBUNWIND="${LibUnwind_RUNTIME}")
endif()
