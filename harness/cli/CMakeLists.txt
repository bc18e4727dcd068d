add_executable(peakgate
  baselines.cpp check.cpp devices.cpp diff.cpp doctor.cpp explain.cpp installation.cpp join.cpp list.cpp main.cpp
  options.cpp plan.cpp provenance.cpp python_tools.cpp run.cpp session.cpp update.cpp)
target_sources(peakgate PRIVATE watch_sites.cpp)
peakgate_target(peakgate)
target_link_libraries(peakgate PRIVATE peakgate_export peakgate_runner peakgate::marks CLI11::CLI11)
target_compile_definitions(peakgate PRIVATE
  PEAKGATE_VERSION="${PROJECT_VERSION}"
  PEAKGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PEAKGATE_BUILD_PYTHON="${Python3_EXECUTABLE}")
add_dependencies(peakgate peakgate_probe peakgate_cuda_limit)
# The program finds these beside itself. The probe loads libunwind privately, by this path.
file(MAKE_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/harness/python" "${PROJECT_BINARY_DIR}/python" SYMBOLIC)
file(CREATE_LINK "${LibUnwind_RUNTIME}" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libpeakgate_unwind.so" SYMBOLIC)
add_dependencies(product peakgate)
