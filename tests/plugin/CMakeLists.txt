# The plugin takes only HIP's devices. This twin takes the CPU, so that its results can be checked.
add_library(plugin_on_cpu MODULE on_cpu/stream_device.cpp)
target_link_libraries(plugin_on_cpu PRIVATE hipfuse_plugin_interface)
hipfuse_restrict_exports(plugin_on_cpu ../../src/hipdnn/plugin/exports.map)
set_target_properties(plugin_on_cpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

hipfuse_add_test(plugin_test hipfuse_formats ${CMAKE_DL_LIBS})
add_dependencies(plugin_test hipfuse_plugin plugin_on_cpu hip_stand_in_7)
set_property(TEST plugin_test APPEND PROPERTY ENVIRONMENT PLUGIN=$<TARGET_FILE:plugin_on_cpu>)

add_test(NAME plugin_devices COMMAND plugin_test [devices])
set_property(TEST plugin_devices PROPERTY ENVIRONMENT HIPFUSE_DEVICE=cpu PLUGIN=$<TARGET_FILE:hipfuse_plugin>
                                                      HIP_STAND_IN=$<TARGET_FILE:hip_stand_in_7>)
