# Built only by ci/cost.
add_executable(cost_loop EXCLUDE_FROM_ALL cost/loop.cpp)
peakgate_target(cost_loop MEASURED)
target_compile_options(cost_loop PRIVATE -O2 -g1)
target_link_libraries(cost_loop PRIVATE peakgate::marks LibTorch::LibTorch Threads::Threads)
add_dependencies(cost_loop product toy)
