option(HIPFUSE_TEST_THREADS "Test the cache, plans and the CPU's pool under ThreadSanitizer" OFF)
if(NOT HIPFUSE_TEST_THREADS)
    return()
endif()

# Only the code that threads share is built again; instrumenting whole layers would double the build.
set(patterns cache/*.cpp codegen/base/fork_safe.cpp codegen/base/gate.cpp src/runtime/*.cpp src/backend/backend.cpp src/backend/cpu/*.cpp
             tests/cache/plan_test.cpp tests/cache/store_test.cpp tests/backend/thread_pool_test.cpp)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_executable(threads_test ${sources})
target_compile_options(threads_test PRIVATE -O0 -g1 -fsanitize=thread)
target_link_options(threads_test PRIVATE -fsanitize=thread)
target_link_libraries(threads_test PRIVATE hipfuse_catch hipfuse_runtime)
set_target_properties(threads_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # so each file is linted once

# Older versions of ThreadSanitizer cannot start where the kernel randomises 32 bits of an address.
execute_process(COMMAND setarch -R true RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
if(status EQUAL 0)
    set(launcher setarch -R)
endif()

# It cannot follow a fork made while threads run, and it replaces the heap that some tests measure.
add_test(NAME threads_test COMMAND ${launcher} $<TARGET_FILE:threads_test> ~[fork]~[heap])
set_tests_properties(threads_test PROPERTIES ENVIRONMENT TSAN_OPTIONS=halt_on_error=1 TIMEOUT 600)
