# hipDNN's C symbols have a library of their own, so that libhipfuse can share a process with the real hipDNN.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(hipfuse_hipdnn SHARED ${sources})
hipfuse_publish(hipfuse_hipdnn hipdnn exports.map)
target_include_directories(hipfuse_hipdnn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/hipdnn>
                                                 $<INSTALL_INTERFACE:${HIPFUSE_HIPDNN_INCLUDEDIR}>)
target_link_libraries(hipfuse_hipdnn PUBLIC hipfuse PRIVATE hipfuse_formats hipfuse_backend)
