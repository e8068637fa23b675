# Part of hipfuse's tests, and also a project of its own that builds against an installed hipfuse:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET hipfuse::hipfuse)
    project(hipfuse_examples LANGUAGES C CXX)
    find_package(hipfuse 0.2 REQUIRED)
    enable_testing()
endif()

function(add_example source library)
    cmake_path(GET source STEM name)
    add_executable(example_${name} ${source})
    set_target_properties(example_${name} PROPERTIES CXX_STANDARD 17 C_STANDARD 99)
    target_link_libraries(example_${name} PRIVATE ${library})
    add_test(NAME example_${name} COMMAND example_${name})
    set_tests_properties(example_${name} PROPERTIES
        ENVIRONMENT "HIPFUSE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;${ARGN}")
endfunction()

add_example(first.cpp hipfuse::hipfuse)
set_tests_properties(example_first PROPERTIES PASS_REGULAR_EXPRESSION "^OK 0.09003[0-9]* 0.2447.. 0.6652.. 0.3333")
add_example(inference_kernels.cpp hipfuse::hipfuse)
add_example(bias_gelu.cpp hipfuse::hipfuse)
add_example(rmsnorm.cpp hipfuse::hipfuse)
add_example(softmax.cpp hipfuse::hipfuse)
# These two know nothing of hipfuse. They pass host memory, so that they need no HIP headers.
add_example(hipdnn_frontend.cpp hipfuse::hipdnn HIPFUSE_DEVICE=cpu)
add_example(hipdnn_descriptors.c hipfuse::hipdnn HIPFUSE_DEVICE=cpu)
