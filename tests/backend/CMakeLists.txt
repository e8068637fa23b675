hipfuse_add_test(backend_test hipfuse_backend)

# Each of these needs a vendor's compiler, card or library, and is listed as skipped without it.
foreach(tag nvrtc hiprtc cuda_device hip_device openmp)
    add_test(NAME backend_${tag} COMMAND backend_test [${tag}])
    set_tests_properties(backend_${tag} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# hipRTC and NVRTC of versions that no package offers.
add_library(rtc_stand_in MODULE stand_in/rtc.cpp)
set_target_properties(rtc_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(backend_test rtc_stand_in)
add_test(NAME backend_rtc_versions COMMAND backend_test [rtc_versions])
set_tests_properties(backend_rtc_versions PROPERTIES ENVIRONMENT RTC_STAND_IN=$<TARGET_FILE:rtc_stand_in>)

# A test that passes if headers/<vendor>.cpp compiles against the vendor's headers in a folder.
function(hipfuse_check_declarations vendor folder)
    add_test(NAME backend_${vendor}_declarations
        COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -w -I${PROJECT_SOURCE_DIR} -I${folder}
                ${CMAKE_CURRENT_SOURCE_DIR}/headers/${vendor}.cpp)
    if(NOT folder)
        set_tests_properties(backend_${vendor}_declarations PROPERTIES DISABLED ON)
    endif()
endfunction()

find_path(HIPFUSE_HIP_HEADERS hip/hiprtc.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
find_path(HIPFUSE_CUDA_HEADERS nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
mark_as_advanced(HIPFUSE_HIP_HEADERS HIPFUSE_CUDA_HEADERS)
hipfuse_check_declarations(hip ${HIPFUSE_HIP_HEADERS})
hipfuse_check_declarations(cuda ${HIPFUSE_CUDA_HEADERS})
