# Writes a stub for each name in names.txt, of the kind that calls.txt gives it.
function(_peakgate_write_stubs source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS calls.txt names.txt)
  file(STRINGS names.txt names REGEX "^[^#]")
  string(REPLACE " " ";" names "${names}")
  file(STRINGS calls.txt lines REGEX "^[^#]")
  set(text "#include \"virtual_gpu/stubs.h\"\nusing namespace peakgate::virtual_gpu;\n")
  foreach(line IN LISTS lines ITEMS "[refused]" ".*")
    if(line MATCHES "^\\[([a-z_]+)(.*)\\]$")
      string(TOUPPER ${CMAKE_MATCH_1} kind)
      string(REPLACE " " ", " arguments "${CMAKE_MATCH_2}")
      continue()
    endif()
    string(REPLACE " " ";" patterns "${line}")
    foreach(pattern IN LISTS patterns)
      set(matches ${names})
      list(FILTER matches INCLUDE REGEX "^${pattern}$")
      list(FILTER names EXCLUDE REGEX "^${pattern}$")
      if(NOT matches)
        message(FATAL_ERROR "calls.txt: no name is left for ${pattern}")
      elseif(NOT kind STREQUAL REAL)
        list(TRANSFORM matches REPLACE ".+" "PEAKGATE_${kind}(\\0${arguments})\n")
        string(APPEND text ${matches})
      endif()
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT "${source}" CONTENT "${text}")
endfunction()

set(stubs "${CMAKE_CURRENT_BINARY_DIR}/stubs.cpp")
_peakgate_write_stubs("${stubs}")
set_source_files_properties("${stubs}" PROPERTIES COMPILE_OPTIONS -O0)

add_library(peakgate_virtual_gpu SHARED "${stubs}"
  calls.cpp machine.cpp memory.cpp
  contents.cpp contents_stack.cpp contents_store.cpp
  device_calls.cpp kernel_calls.cpp memory_calls.cpp stream_calls.cpp nvml_calls.cpp math_calls.cpp
  cudnn_graph_calls.cpp cudnn_layer_calls.cpp communicator.cpp nccl_calls.cpp)
peakgate_target(peakgate_virtual_gpu MEASURED)
set_target_properties(peakgate_virtual_gpu PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  SKIP_BUILD_RPATH ON
  NO_SONAME ON)
# Under the driver's soname, it answers for the driver wherever one is installed. Its C++ runtime is
# its own, since a preloaded one would take the place of the program's.
target_link_options(peakgate_virtual_gpu PRIVATE -static-libstdc++ -static-libgcc
  LINKER:-soname,libcuda.so.1 LINKER:-Bsymbolic LINKER:-z,defs LINKER:--gc-sections
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.txt")
target_link_libraries(peakgate_virtual_gpu PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
peakgate_product(peakgate_virtual_gpu)
