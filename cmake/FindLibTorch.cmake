# Defines LibTorch::LibTorch and its core alone, LibTorch::c10,
# from conda's libtorch, an unpacked LibTorch or an installed wheel.
#
#   PEAKGATE_LIBTORCH  the folder that has include/ and lib/; else CMAKE_PREFIX_PATH is searched
#   PEAKGATE_CUDA      also link LibTorch's CUDA libraries
#
# LibTorch's own TorchConfig.cmake is not used: for a CUDA build it demands the CUDA toolkit, and
# nothing here compiles CUDA.

set(PEAKGATE_LIBTORCH "" CACHE PATH "LibTorch's folder, which has include/ and lib/")

set(where "")
if(PEAKGATE_LIBTORCH)
  set(where PATHS "${PEAKGATE_LIBTORCH}" NO_DEFAULT_PATH)
endif()

# Nothing is cached, so that a changed setting takes effect.
find_path(LibTorch_INCLUDE_DIR c10/core/Allocator.h ${where} PATH_SUFFIXES include NO_CACHE)
set(names c10 torch_cpu)
if(PEAKGATE_CUDA)
  list(APPEND names c10_cuda torch_cuda)
endif()
set(required LibTorch_INCLUDE_DIR)
foreach(name IN LISTS names)
  find_library(LibTorch_${name} ${name} ${where} PATH_SUFFIXES lib NO_CACHE)
  list(APPEND required LibTorch_${name})
endforeach()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch REQUIRED_VARS ${required} REASON_FAILURE_MESSAGE
  "Set PEAKGATE_LIBTORCH to a folder with LibTorch's include/ and lib/ (for PEAKGATE_CUDA, a CUDA build)")

if(LibTorch_FOUND AND NOT TARGET LibTorch::LibTorch)
  add_library(LibTorch::c10 INTERFACE IMPORTED)
  target_include_directories(LibTorch::c10 INTERFACE
    "${LibTorch_INCLUDE_DIR}" "${LibTorch_INCLUDE_DIR}/torch/csrc/api/include")
  target_link_libraries(LibTorch::c10 INTERFACE "${LibTorch_c10}")
  # LibTorch's own dependencies are the loader's business, and may be newer than the linker's libc.
  target_link_options(LibTorch::c10 INTERFACE LINKER:--allow-shlib-undefined)

  add_library(LibTorch::LibTorch INTERFACE IMPORTED)
  target_link_libraries(LibTorch::LibTorch INTERFACE "${LibTorch_torch_cpu}" LibTorch::c10)
  if(PEAKGATE_CUDA)
    # Nothing calls into it; loading it registers the CUDA kernels.
    target_link_libraries(LibTorch::LibTorch INTERFACE
      -Wl,--push-state,--no-as-needed "${LibTorch_torch_cuda}" -Wl,--pop-state)
  endif()
endif()
