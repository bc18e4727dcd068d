add_executable(peakgate
  baselines.cpp check.cpp devices.cpp doctor.cpp installation.cpp join.cpp list.cpp main.cpp
  options.cpp plan.cpp plotter.cpp run.cpp session.cpp update.cpp)
peakgate_target(peakgate)
target_link_libraries(peakgate PRIVATE peakgate_export peakgate_runner peakgate::marks CLI11::CLI11)
target_compile_definitions(peakgate PRIVATE
  PEAKGATE_VERSION="${PROJECT_VERSION}"
  PEAKGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PEAKGATE_BUILD_PYTHON="${Python3_EXECUTABLE}")
add_dependencies(peakgate peakgate_probe peakgate_cuda_limit)
add_dependencies(product peakgate)
