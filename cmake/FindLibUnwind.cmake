# Finds libunwind, which the probe loads at run time and nothing links. Defines
#
#   LibUnwind::Headers  its include folder
#   LibUnwind_RUNTIME   the full path of the shared library, by its soname
#
# LLVM's library of the same name has neither of these files, and no unw_backtrace.

find_path(LibUnwind_INCLUDE_DIR libunwind-common.h)
find_library(LibUnwind_RUNTIME libunwind.so.8)
mark_as_advanced(LibUnwind_INCLUDE_DIR LibUnwind_RUNTIME)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibUnwind
  REQUIRED_VARS LibUnwind_RUNTIME LibUnwind_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install libunwind-dev (Debian, Ubuntu) or libunwind (conda-forge)")

if(LibUnwind_FOUND AND NOT TARGET LibUnwind::Headers)
  add_library(LibUnwind::Headers INTERFACE IMPORTED)
  target_include_directories(LibUnwind::Headers INTERFACE "${LibUnwind_INCLUDE_DIR}")
endif()
