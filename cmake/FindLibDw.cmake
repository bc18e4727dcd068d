# Defines LibDw::LibDw: elfutils' libdw, with the libelf that it is built on.

find_path(LibDw_INCLUDE_DIR elfutils/libdw.h)
find_library(LibDw_LIBRARY dw)
find_library(LibDw_ELF_LIBRARY elf)
mark_as_advanced(LibDw_INCLUDE_DIR LibDw_LIBRARY LibDw_ELF_LIBRARY)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibDw
  REQUIRED_VARS LibDw_LIBRARY LibDw_ELF_LIBRARY LibDw_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install libdw-dev (Debian, Ubuntu) or elfutils (conda-forge)")

if(LibDw_FOUND AND NOT TARGET LibDw::LibDw)
  add_library(LibDw::LibDw INTERFACE IMPORTED)
  target_include_directories(LibDw::LibDw INTERFACE "${LibDw_INCLUDE_DIR}")
  target_link_libraries(LibDw::LibDw INTERFACE "${LibDw_LIBRARY}" "${LibDw_ELF_LIBRARY}")
endif()
