# Run at install time: copies the libraries that the program and the probe load into the tree, so
# that it needs only the system's C and C++ runtimes. PeakgateInstall.cmake sets the variables.
#
# The copies get private names. The loader shares libraries by name, and the unwinder's are loaded
# into the measured program, which must still get its own liblzma.

cmake_policy(VERSION 3.25)
set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")

function(patch file)
  execute_process(COMMAND "${patchelf}" ${ARGN} "${file}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(private_name result library)
  cmake_path(GET library FILENAME name)
  string(REGEX REPLACE "^lib" "libpeakgate_" name "${name}")
  set(${result} "${name}" PARENT_SCOPE)
endfunction()

# conda lists each package's files in the environment, and keeps its licences in its cache.
function(copy_conda_licences file)
  string(REGEX MATCH "^(.*)/((lib|share)/.*)$" found "${file}")
  set(inside "${CMAKE_MATCH_2}")
  file(GLOB records "${CMAKE_MATCH_1}/conda-meta/*.json")
  foreach(record IN LISTS records)
    file(READ "${record}" package)
    string(FIND "${package}" "\"${inside}\"" place)
    if(place GREATER -1)
      string(JSON name GET "${package}" name)
      string(JSON cached GET "${package}" extracted_package_dir)
      file(GLOB licences "${cached}/info/licenses/*")
      file(COPY ${licences} DESTINATION "${prefix}/share/peakgate/licences/${name}")
    endif()
  endforeach()
endfunction()

# Debian has each package's licence in one known place.
function(copy_licence file)
  file(REAL_PATH "${file}" file)
  copy_conda_licences("${file}")
  string(REGEX REPLACE "^/usr/lib/" "/lib/" before_usr_merge "${file}")
  execute_process(COMMAND dpkg-query --search "${file}" "${before_usr_merge}"
    OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:, ]+" owner "${owner}")
  if(owner AND EXISTS "/usr/share/doc/${owner}/copyright")
    file(COPY_FILE "/usr/share/doc/${owner}/copyright" "${prefix}/share/peakgate/licences/${owner}.txt")
  endif()
endfunction()

function(copy_library library name)
  file(COPY_FILE "${library}" "${prefix}/lib/${name}")
  file(CHMOD "${prefix}/lib/${name}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  patch("${prefix}/lib/${name}" --set-soname "${name}")
  use_copies("${prefix}/lib/${name}" "$ORIGIN")
  copy_licence("${library}")
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_PREFIX}/lib/${name}")
  return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()

function(use_copies file search)
  patch("${file}" ${renames})
  patch("${file}" --force-rpath --set-rpath "${search}")
endfunction()

# A C++ runtime from elsewhere than the system, as conda's, may be newer than the system's.
file(GET_RUNTIME_DEPENDENCIES
  EXECUTABLES "${built_program}" LIBRARIES "${unwinder}"
  RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so"
  POST_EXCLUDE_REGEXES "^(/usr)?/lib.*/lib(stdc\\+\\+|gcc_s)\\.so")

set(renames "")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME public)
  private_name(private "${library}")
  list(APPEND renames --replace-needed "${public}" "${private}")
endforeach()
foreach(library IN LISTS libraries)
  private_name(private "${library}")
  copy_library("${library}" "${private}")
endforeach()
copy_library("${unwinder}" libpeakgate_unwind.so)
use_copies("${prefix}/bin/peakgate" "$ORIGIN/../lib")
use_copies("${prefix}/libexec/peakgate/selftest_host" "$ORIGIN/../../lib")
patch("${prefix}/lib/libpeakgate_probe.so" --remove-rpath)

foreach(folder IN LISTS headers)
  file(GLOB config "${folder}/*Config.cmake")
  if(config)
    copy_licence("${config}")
  endif()
endforeach()
# The files above refer to these for the text.
foreach(licence LGPL-3 GPL-3)
  if(EXISTS "/usr/share/common-licenses/${licence}")
    file(COPY_FILE "/usr/share/common-licenses/${licence}" "${prefix}/share/peakgate/licences/${licence}.txt")
  endif()
endforeach()
