# The wheel puts this in ENVIRONMENT/share/cmake/peakgate, where find_package looks if the
# environment is active or in CMAKE_PREFIX_PATH. The package itself is under site-packages, whose
# path depends on the Python release.

set(_peakgate_script "${CMAKE_CURRENT_LIST_DIR}/../../../bin/peakgate")
execute_process(COMMAND "${_peakgate_script}" --cmake-dir
  OUTPUT_VARIABLE _peakgate_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
if(EXISTS "${_peakgate_folder}/peakgate-config.cmake")
  include("${_peakgate_folder}/peakgate-config.cmake")
else()
  set(peakgate_FOUND FALSE)
  set(peakgate_NOT_FOUND_MESSAGE
    "${_peakgate_script} cannot be run. Set peakgate_DIR to what `python -m peakgate --cmake-dir` prints.")
endif()
unset(_peakgate_script)
unset(_peakgate_folder)
