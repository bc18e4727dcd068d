# Finds the compiler and the libraries, and names all that are missing at once, with the remedy.

function(_peakgate_refuse debian conda)
  list(JOIN debian " " debian)
  list(JOIN conda " " conda)
  message(FATAL_ERROR "peakgate cannot be built: packages are missing or too old. Install them with\n"
    "  sudo apt-get install ${debian}\n"
    "on Debian 12, Ubuntu 24.04 or later, or from conda-forge with\n"
    "  conda install ${conda}\n"
    "scripts/apt-packages.txt lists all that a build needs.")
endfunction()

if(NOT CMAKE_CXX_COMPILER)
  separate_arguments(command UNIX_COMMAND "$ENV{CXX}")
  list(SUBLIST command 0 1 command)
  find_program(_peakgate_compiler NAMES ${command} c++ g++ clang++ NO_CACHE)
  if(NOT _peakgate_compiler)
    _peakgate_refuse(g++ cxx-compiler)
  endif()
endif()
enable_language(CXX)

set(missing_debian "")
set(missing_conda "")

# A parent project may have the target already, from its own copy of the library.
macro(_peakgate_need target debian conda)
  if(NOT TARGET ${target})
    find_package(${ARGN} QUIET)
  endif()
  if(NOT TARGET ${target})
    list(APPEND missing_debian ${debian})
    list(APPEND missing_conda ${conda})
  endif()
endmacro()

_peakgate_need(CLI11::CLI11 libcli11-dev cli11 CLI11 2.1)
_peakgate_need(fmt::fmt libfmt-dev fmt fmt 9)
_peakgate_need(nlohmann_json::nlohmann_json nlohmann-json3-dev nlohmann_json nlohmann_json 3.11)
_peakgate_need(tomlplusplus::tomlplusplus libtomlplusplus-dev tomlplusplus tomlplusplus 3.3)
_peakgate_need(ZLIB::ZLIB zlib1g-dev zlib ZLIB)
_peakgate_need(LibDw::LibDw libdw-dev elfutils LibDw)
_peakgate_need(LibUnwind::Headers libunwind-dev libunwind LibUnwind)
if(PEAKGATE_SCENARIOS OR PEAKGATE_TESTS)
  _peakgate_need(benchmark::benchmark libbenchmark-dev benchmark benchmark 1.7)
endif()
if(PEAKGATE_TESTS)
  _peakgate_need(GTest::gmock "libgtest-dev libgmock-dev" gtest GTest 1.12 CONFIG)
endif()
if(PEAKGATE_BUNDLE)
  find_program(_peakgate_patchelf patchelf NO_CACHE)
  if(NOT _peakgate_patchelf)
    list(APPEND missing_debian patchelf)
    list(APPEND missing_conda patchelf)
  endif()
endif()
if(missing_debian)
  _peakgate_refuse("${missing_debian}" "${missing_conda}")
endif()

find_package(Threads REQUIRED)
# A wheel has its own interpreter, and what is found here would decide a parent project's search.
if(PEAKGATE_TESTS OR (PROJECT_IS_TOP_LEVEL AND NOT SKBUILD))
  find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)
endif()
if(PEAKGATE_SCENARIOS)
  find_package(LibTorch)
  if(NOT LibTorch_FOUND)
    message(FATAL_ERROR "The bundled scenarios need LibTorch. Set PEAKGATE_LIBTORCH to its folder or "
      "to a Python that has PyTorch, or leave them out with -DPEAKGATE_SCENARIOS=OFF.")
  elseif(NOT LibTorch_CXX11_ABI)
    message(FATAL_ERROR "${LibTorch_LIBRARY_DIR} has the pre-C++11 ABI, which Google Benchmark cannot "
      "be linked with. Use a cxx11-abi LibTorch, or a PyTorch wheel from 2.7 on.")
  endif()
endif()
