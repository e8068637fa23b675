hipfuse_add_test(amd_test hipfuse_inspect hipfuse_runtime hipfuse_view_examples hipfuse_workloads)
target_sources(amd_test PRIVATE emulator/device.cpp)
set_tests_properties(amd_test PROPERTIES SKIP_RETURN_CODE 77)

# A run of amd_test's hidden cases, listed as skipped if the ROCm that it finds cannot serve it.
function(hipfuse_add_amd_test name tag variable)
    add_test(NAME amd_${name} COMMAND amd_test ${tag} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(amd_${name} PROPERTIES SKIP_RETURN_CODE 77
        ENVIRONMENT "${variable};HIPFUSE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endfunction()

foreach(target gfx90a gfx942 gfx1030 gfx1100 gfx1201)
    hipfuse_add_amd_test(${target} [graphs] AMD_TARGET=${target})
endforeach()

# The hipRTCs at hand know neither gfx950 nor gfx1250, and not all of gfx1201's instructions.
foreach(target gfx950 gfx1201 gfx1250)
    hipfuse_add_amd_test(clang_${target} [graphs] "AMD_TARGET=${target};AMD_CLANG=clang-22")
endforeach()

# These take minutes, and are skipped unless TINYGRAD names a checkout of the emulator.
hipfuse_add_amd_test(emulated_gfx942 [emulator] AMD_TARGET=gfx942)
foreach(target gfx950 gfx1201)
    hipfuse_add_amd_test(emulated_${target} [emulator] "AMD_TARGET=${target};AMD_CLANG=clang-22")
endforeach()

# The two versions differ in the layout of a device's properties. They stay out of lib/, where a program would take
# one for the real runtime.
foreach(major 5 7)
    add_library(hip_stand_in_${major} MODULE stand_in/runtime.cpp)
    target_compile_definitions(hip_stand_in_${major} PRIVATE HIP_MAJOR=${major})
    target_compile_options(hip_stand_in_${major} PRIVATE -O0 $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
    target_link_libraries(hip_stand_in_${major} PRIVATE hipfuse_inspect)
    set_target_properties(hip_stand_in_${major} PROPERTIES
        OUTPUT_NAME amdhip64 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hip${major})
    add_dependencies(amd_test hip_stand_in_${major})
    hipfuse_add_amd_test(runtime_${major} [runtime] HIP_STAND_IN=$<TARGET_FILE:hip_stand_in_${major}>)
endforeach()
