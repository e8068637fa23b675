add_library(hipfuse_plugin_interface OBJECT plugin.cpp)
target_link_libraries(hipfuse_plugin_interface PUBLIC hipfuse_formats hipfuse_runtime)
target_compile_definitions(hipfuse_plugin_interface PRIVATE HIPFUSE_VERSION="${PROJECT_VERSION}")
hipfuse_add_schema(hipfuse_plugin_interface engine.fbs)

# It holds its own copy of the compiler, so that it works from any folder that hipDNN searches.
add_library(hipfuse_plugin MODULE stream_device.cpp)
target_link_libraries(hipfuse_plugin PRIVATE hipfuse_plugin_interface)
hipfuse_restrict_exports(hipfuse_plugin exports.map)
set_target_properties(hipfuse_plugin PROPERTIES BUILD_RPATH "$ORIGIN/../../deps" INSTALL_RPATH "$ORIGIN/../.."
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${HIPFUSE_PLUGIN_FOLDER})
install(TARGETS hipfuse_plugin DESTINATION ${CMAKE_INSTALL_LIBDIR}/${HIPFUSE_PLUGIN_FOLDER})
