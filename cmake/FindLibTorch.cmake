# Defines LibTorch::LibTorch, its core alone as LibTorch::c10, and LibTorch_CXX11_ABI.
#
#   PEAKGATE_LIBTORCH  an unpacked LibTorch, an installed wheel's torch folder, or a Python (or its
#                      environment's folder) that has PyTorch; else CMAKE_PREFIX_PATH is searched
#   PEAKGATE_CUDA      ON, OFF, or AUTO to link LibTorch's CUDA half if it is there and can load
#
# LibTorch's own TorchConfig.cmake is not used: for a CUDA build it demands the CUDA toolkit, and
# nothing here compiles CUDA. Nothing found is cached, so that a changed setting takes effect.

if(NOT DEFINED PEAKGATE_LIBTORCH)
  set(PEAKGATE_LIBTORCH "$ENV{PEAKGATE_LIBTORCH}" CACHE PATH
    "LibTorch's folder, or a Python that has PyTorch")
endif()
set(PEAKGATE_CUDA AUTO CACHE STRING "Link LibTorch's CUDA libraries: ON, OFF or AUTO")

set(where "")
if(PEAKGATE_LIBTORCH)
  set(root "${PEAKGATE_LIBTORCH}")
  if(NOT EXISTS "${root}/lib/libc10.so" AND EXISTS "${root}/bin/python")
    set(root "${root}/bin/python")
  endif()
  if(EXISTS "${root}" AND NOT IS_DIRECTORY "${root}")
    execute_process(
      COMMAND "${root}" -c "import importlib.util as u; print(u.find_spec('torch').origin[:-12])"
      OUTPUT_VARIABLE root OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  # conda's torch folder has only links to the libraries, and the headers are beside their targets.
  if(IS_SYMLINK "${root}/lib/libc10.so" AND NOT EXISTS "${root}/include/c10")
    file(REAL_PATH "${root}/lib/libc10.so" library)
    get_filename_component(root "${library}/../.." ABSOLUTE)
  endif()
  set(where PATHS "${root}" NO_DEFAULT_PATH)
endif()

find_path(LibTorch_INCLUDE_DIR c10/core/Allocator.h ${where} PATH_SUFFIXES include NO_CACHE)
find_library(LibTorch_c10 c10 ${where} PATH_SUFFIXES lib NO_CACHE)
get_filename_component(LibTorch_LIBRARY_DIR "${LibTorch_c10}" DIRECTORY)
foreach(name torch_cpu torch_cuda c10_cuda)
  find_library(LibTorch_${name} ${name} PATHS "${LibTorch_LIBRARY_DIR}" NO_DEFAULT_PATH NO_CACHE)
endforeach()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch
  REQUIRED_VARS LibTorch_c10 LibTorch_torch_cpu LibTorch_INCLUDE_DIR
  REASON_FAILURE_MESSAGE
    "PEAKGATE_LIBTORCH ('${PEAKGATE_LIBTORCH}') must be LibTorch's folder, or a Python with PyTorch")
if(NOT LibTorch_FOUND)
  return()
endif()

file(STRINGS "${LibTorch_c10}" new_strings REGEX "__cxx11" LIMIT_COUNT 1)
string(COMPARE NOTEQUAL "${new_strings}" "" LibTorch_CXX11_ABI)
if(TARGET LibTorch::LibTorch)
  return()
endif()

add_library(LibTorch::c10 INTERFACE IMPORTED)
target_compile_features(LibTorch::c10 INTERFACE cxx_std_20)
if(NOT LibTorch_CXX11_ABI)
  target_compile_definitions(LibTorch::c10 INTERFACE _GLIBCXX_USE_CXX11_ABI=0)
endif()
target_include_directories(LibTorch::c10 INTERFACE
  "${LibTorch_INCLUDE_DIR}" "${LibTorch_INCLUDE_DIR}/torch/csrc/api/include")
target_link_libraries(LibTorch::c10 INTERFACE "${LibTorch_c10}")
# LibTorch's own dependencies are the loader's business, and may be newer than the linker's libc.
target_link_options(LibTorch::c10 INTERFACE LINKER:--allow-shlib-undefined)
# Ahead of any other LibTorch that sits among the other dependencies.
list(PREPEND CMAKE_BUILD_RPATH "${LibTorch_LIBRARY_DIR}")

add_library(LibTorch::LibTorch INTERFACE IMPORTED)
target_link_libraries(LibTorch::LibTorch INTERFACE "${LibTorch_torch_cpu}" LibTorch::c10)

set(cuda_problem "")
if(LibTorch_torch_cuda)
  execute_process(COMMAND ldd "${LibTorch_torch_cuda}" OUTPUT_VARIABLE needs ERROR_QUIET)
  if(needs MATCHES "([^ \t]+) => not found")
    set(cuda_problem "${LibTorch_torch_cuda} needs ${CMAKE_MATCH_1}, which is missing")
  endif()
else()
  set(cuda_problem "${LibTorch_LIBRARY_DIR} is a build for the CPU only")
endif()
if(PEAKGATE_CUDA AND NOT cuda_problem)
  # Nothing calls into it; loading it registers the CUDA kernels.
  target_link_libraries(LibTorch::LibTorch INTERFACE
    -Wl,--push-state,--no-as-needed "${LibTorch_torch_cuda}" -Wl,--pop-state)
elseif(PEAKGATE_CUDA AND NOT PEAKGATE_CUDA STREQUAL "AUTO")
  message(FATAL_ERROR "CUDA was asked for, but ${cuda_problem}. Set PEAKGATE_LIBTORCH to a "
    "CUDA build of LibTorch or PyTorch.")
endif()
