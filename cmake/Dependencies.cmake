# The presets' toolchain file: points CMake at what scripts/setup put under .deps/, if anything,
# so that no environment has to be activated.

get_filename_component(deps "${CMAKE_CURRENT_LIST_DIR}/../.deps" ABSOLUTE)
set(kind "")
if(EXISTS "${deps}/kind")
  file(STRINGS "${deps}/kind" kind LIMIT_COUNT 1)
endif()

if(kind STREQUAL "conda")
  file(GLOB conda_compiler "${deps}/conda/bin/*-conda-linux-gnu-g++")
  set(CMAKE_CXX_COMPILER "${conda_compiler}")
  if(PEAKGATE_CLANG)  # With GCC's C and C++ libraries, for which the others were built.
    file(GLOB CMAKE_SYSROOT "${deps}/conda/*-conda-linux-gnu/sysroot")
    string(REGEX MATCH "[^/]*-conda-linux-gnu" CMAKE_CXX_COMPILER_TARGET "${CMAKE_SYSROOT}")
    set(CMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN "${deps}/conda")
    set(CMAKE_CXX_COMPILER "${PEAKGATE_CLANG}")
    set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PEAKGATE_CLANG)
  endif()
  set(CMAKE_MAKE_PROGRAM "${deps}/conda/bin/ninja" CACHE FILEPATH "")
  set(Python3_EXECUTABLE "${deps}/conda/bin/python" CACHE FILEPATH "")
  list(PREPEND CMAKE_PREFIX_PATH "${deps}/conda")
  set(CMAKE_BUILD_RPATH "${deps}/conda/lib")
elseif(kind STREQUAL "venv")
  set(Python3_EXECUTABLE "${deps}/venv/bin/python" CACHE FILEPATH "")
  file(GLOB wheel "${deps}/venv/lib/python3*/site-packages/torch")
  list(APPEND CMAKE_PREFIX_PATH ${wheel})
endif()
