# With these preloaded, a CPU LibTorch has two GPUs whose memory comes from the real libc10_cuda.so.
set(parts "${PROJECT_SOURCE_DIR}/.deps/cuda-parts")
add_custom_command(OUTPUT "${parts}/fetched"
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/fetch.py" "${parts}"
  DEPENDS fetch.py
  COMMENT "Fetching LibTorch's CUDA allocator and the CUDA headers"
  VERBATIM)
add_custom_target(cuda_parts DEPENDS "${parts}/fetched")

function(stand_in name)
  add_library(${name} SHARED ${ARGN})
  peakgate_target(${name} MEASURED)
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} SYSTEM PRIVATE "${parts}/nvidia/cu13/include")
  add_dependencies(${name} cuda_parts)
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/cuda")
endfunction()

stand_in(stand_in_driver driver.cpp)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

stand_in(stand_in_cuda kernels.cpp runtime.cpp)
target_compile_definitions(stand_in_cuda PRIVATE C10_CUDA_NO_CMAKE_CONFIGURE_FILE)
# By name, since the file is not there yet when the build is planned.
target_link_directories(stand_in_cuda PRIVATE "${parts}/torch/lib")
target_link_libraries(stand_in_cuda PRIVATE LibTorch::LibTorch -l:libc10_cuda.so
  -Wl,--push-state,--no-as-needed stand_in_driver -Wl,--pop-state)

add_executable(cuda_allocators allocators.cpp)
peakgate_target(cuda_allocators MEASURED)
target_compile_options(cuda_allocators PRIVATE -O0)
target_compile_definitions(cuda_allocators PRIVATE C10_CUDA_NO_CMAKE_CONFIGURE_FILE)
target_include_directories(cuda_allocators SYSTEM PRIVATE "${parts}/nvidia/cu13/include")
target_link_directories(cuda_allocators PRIVATE "${parts}/torch/lib")
target_link_libraries(cuda_allocators PRIVATE
  stand_in_cuda peakgate::marks LibTorch::LibTorch -l:libc10_cuda.so)
target_link_options(cuda_allocators PRIVATE LINKER:--allow-shlib-undefined)
set_target_properties(cuda_allocators PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
