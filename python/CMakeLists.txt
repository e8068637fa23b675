execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED)

set_directory_properties(PROPERTIES COMPILE_OPTIONS "") # nanobind's own sources are built here too
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(hipfuse_python NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
get_directory_property(project_options DIRECTORY ${PROJECT_SOURCE_DIR} COMPILE_OPTIONS)
target_compile_options(hipfuse_python PRIVATE ${project_options})
target_compile_definitions(hipfuse_python PRIVATE HIPFUSE_VERSION="${PROJECT_VERSION}")
# It holds its own copy of the compiler, since it builds core graphs, which libhipfuse keeps to itself.
target_link_libraries(hipfuse_python PRIVATE hipfuse_formats hipfuse_runtime)
hipfuse_restrict_exports(hipfuse_python exports.map)
# A RUNPATH would hide the interpreter's own RPATH, and a conda PyTorch would then get the system's libstdc++.
target_link_options(hipfuse_python PRIVATE LINKER:--disable-new-dtags)

# The build folder holds an importable package, laid out as in the wheel, of links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/hipfuse)
set_target_properties(hipfuse_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
    BUILD_RPATH "$ORIGIN/../../lib/deps" INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS hipfuse/_[a-z]* hipfuse/__init__.py)
foreach(original IN LISTS modules CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    cmake_path(GET original FILENAME name)
    file(CREATE_LINK ${original} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
    install(TARGETS hipfuse_python DESTINATION .)
    if(TARGET hipfuse_copy_fmt)
        install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/deps/ TYPE LIB)
    endif()
endif()
