# The graphs and the rules of measurement, which need no compiler and have tests of their own.
add_library(hipfuse_workloads STATIC
    growth_graphs.cpp inference.cpp leading_dim.cpp statistics.cpp suites.cpp sweep.cpp timing.cpp
    traffic.cpp workload.cpp)
target_link_libraries(hipfuse_workloads PUBLIC hipfuse_reference hipfuse_formats PRIVATE hipfuse::hipfuse)
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.json)
hipfuse_embed(hipfuse_workloads workload_files ${workloads})

if(NOT HIPFUSE_BUILD_TOOLS)
    return()
endif()
find_package(CLI11 REQUIRED)
add_executable(bench_fusion
    floor.cpp gpu_driver.cpp growth.cpp main.cpp measure.cpp options.cpp speed_report.cpp static_figures.cpp
    table.cpp ../src/cli/files.cpp)
target_compile_definitions(bench_fusion PRIVATE HIPFUSE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(options.cpp table.cpp PROPERTIES COMPILE_OPTIONS -O0) # slow to build, never timed
target_link_libraries(bench_fusion PRIVATE
    hipfuse_workloads hipfuse_inspect CLI11::CLI11 nlohmann_json::nlohmann_json)
