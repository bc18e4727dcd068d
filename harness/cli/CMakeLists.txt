add_executable(peakgate
  baselines.cpp card.cpp cards.cpp check.cpp devices.cpp diff.cpp doctor.cpp explain.cpp fit.cpp
  fit_plan.cpp init.cpp installation.cpp job_run.cpp join.cpp list.cpp main.cpp options.cpp
  output_folder.cpp placeholders.cpp plan.cpp provenance.cpp python_tools.cpp replay.cpp rules.cpp
  run.cpp services.cpp session.cpp trial_processes.cpp update.cpp)
peakgate_target(peakgate)
peakgate_use_common_headers(peakgate)
peakgate_product(peakgate)
add_executable(peakgate::peakgate ALIAS peakgate)
target_link_libraries(peakgate PRIVATE peakgate_export peakgate_runner peakgate::marks CLI11::CLI11)
target_compile_definitions(peakgate PRIVATE PEAKGATE_VERSION="${PROJECT_VERSION}")
set(python "${Python3_EXECUTABLE}")
if(SKBUILD)
  set(python "")
endif()
set_source_files_properties(installation.cpp PROPERTIES
  COMPILE_DEFINITIONS PEAKGATE_BUILD_PYTHON="${python}")
add_dependencies(peakgate peakgate_probe peakgate_virtual_gpu)

# The build tree is laid out as an installed one. The probe loads libunwind privately, by this path.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib" "${PROJECT_BINARY_DIR}/share/peakgate")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/harness/python" "${PROJECT_BINARY_DIR}/python" SYMBOLIC)
file(CREATE_LINK "${LibUnwind_RUNTIME}" "${PROJECT_BINARY_DIR}/lib/libpeakgate_unwind.so" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/cards" "${PROJECT_BINARY_DIR}/share/peakgate/cards" SYMBOLIC)
set(suite "${PROJECT_BINARY_DIR}/share/peakgate/peakgate.toml")
file(REMOVE "${suite}")
if(PEAKGATE_SCENARIOS)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/peakgate.toml" "${suite}" SYMBOLIC)
endif()
