cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)

option(BUG "Keep every step's loss" OFF)
set(PEAKGATE_URL "" CACHE STRING "Build peakgate from this git repository, if it is not installed")

if(PEAKGATE_URL)
  include(FetchContent)
  FetchContent_Declare(peakgate GIT_REPOSITORY "${PEAKGATE_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(peakgate)
else()
  find_package(peakgate 0.1 REQUIRED)
endif()
peakgate_find_libtorch()  # Or find_package(Torch REQUIRED), and link torch.
find_package(GTest REQUIRED)
enable_testing()

add_compile_options(-g1)  # Line tables, so that a failure names lines.

add_library(trainer STATIC trainer.cpp)
target_link_libraries(trainer PUBLIC LibTorch::LibTorch peakgate::simdevice)
if(BUG)
  set_source_files_properties(trainer.cpp PROPERTIES COMPILE_DEFINITIONS BUG)
endif()

# The whole program, against a baseline.
add_executable(train train.cpp)
target_link_libraries(train PRIVATE trainer peakgate::marks)
peakgate_add_scenario(train ARGS 3 TIMEOUT 60s)

# One step, with no baseline.
add_executable(trainer_test trainer_test.cpp)
target_link_libraries(trainer_test PRIVATE trainer peakgate::probe GTest::gtest_main)
add_test(NAME trainer_test COMMAND trainer_test)
