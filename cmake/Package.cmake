# What `cmake --install` lays out. Every path in it is relative, so the installed tree can be moved.

if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Folder of the installed libraries")
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Before 1.0 a minor version may change the ABI: the layouts of the public classes are part of it.
set(HIPFUSE_ABI_VERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(HIPFUSE_HIPDNN_INCLUDEDIR ${CMAKE_INSTALL_INCLUDEDIR}/hipfuse/hipdnn)
set(HIPFUSE_PLUGIN_FOLDER hipdnn_plugins/engines)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
list(APPEND CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/${bin_to_lib}")
# Finds fmt where it is not in a system folder, as in a conda environment.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Limits what a shared library exports to a version script. The library is never unloaded, since it may own
# threads and fork handlers.
function(hipfuse_restrict_exports target script)
    target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${script}
                                          LINKER:-z,nodelete)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endfunction()

# Makes a shared library part of the package, as hipfuse::<name>.
function(hipfuse_publish target name script)
    add_library(hipfuse::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                                               SOVERSION ${HIPFUSE_ABI_VERSION})
    hipfuse_restrict_exports(${target} ${script})
    install(TARGETS ${target} EXPORT hipfuse)
endfunction()

function(hipfuse_install_pkg_config name description includedir requires libraries)
    set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
    cmake_path(ABSOLUTE_PATH includedir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH to_include ${folder} ${includedir})
    configure_file(${PROJECT_SOURCE_DIR}/cmake/package.pc.in ${PROJECT_BINARY_DIR}/package/${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Called once every target exists.
function(hipfuse_install_package)
    install(DIRECTORY include/hipfuse TYPE INCLUDE)
    install(DIRECTORY include/hipdnn/ DESTINATION ${HIPFUSE_HIPDNN_INCLUDEDIR})
    install(FILES LICENSE TYPE DOC)
    foreach(program hipfuse_cli bench_fusion)
        if(TARGET ${program})
            install(TARGETS ${program})
        endif()
    endforeach()

    set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/hipfuse)
    set(version_file ${PROJECT_BINARY_DIR}/package/hipfuseConfigVersion.cmake)
    # This is asked by a program that is being compiled, and source that was written for an earlier version builds.
    write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
    install(FILES ${version_file} cmake/hipfuseConfig.cmake DESTINATION ${folder})
    install(EXPORT hipfuse NAMESPACE hipfuse:: FILE hipfuseTargets.cmake DESTINATION ${folder})

    hipfuse_install_pkg_config(hipfuse "${PROJECT_DESCRIPTION}" ${CMAKE_INSTALL_INCLUDEDIR} "" -lhipfuse)
    hipfuse_install_pkg_config(hipfuse-hipdnn "hipDNN's frontend and C backend, over hipfuse"
                               ${HIPFUSE_HIPDNN_INCLUDEDIR} "hipfuse = ${PROJECT_VERSION}" -lhipfuse_hipdnn)
endfunction()
