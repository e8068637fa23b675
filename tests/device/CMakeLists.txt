add_library(hipfuse_campaign STATIC campaign/campaign.cpp campaign/invariance.cpp campaign/lagged_cases.cpp)
target_compile_options(hipfuse_campaign PRIVATE -O0)
target_link_libraries(hipfuse_campaign PUBLIC hipfuse_reference hipfuse_formats hipfuse_catch)

hipfuse_add_test(device_test hipfuse_inference_checks hipfuse_campaign)
set_property(TEST device_test APPEND PROPERTY ENVIRONMENT HIPFUSE_DEVICE=cpu)

# The same program on each kind of GPU, listed as skipped where there is none.
foreach(device hip cuda)
    add_test(NAME device_test_${device} COMMAND device_test)
    set_tests_properties(device_test_${device} PROPERTIES SKIP_RETURN_CODE 77
        ENVIRONMENT "HIPFUSE_DEVICE=${device};HIPFUSE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endforeach()

if(HIPFUSE_BUILD_TOOLS)
    add_test(NAME selftest_command COMMAND hipfuse_cli selftest --device cpu)
    # After device_test, whose kernels it then finds in the cache.
    set_tests_properties(selftest_command PROPERTIES DEPENDS device_test
        ENVIRONMENT HIPFUSE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endif()
