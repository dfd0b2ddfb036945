# What `cmake --install` and `cpack` deliver.
install(TARGETS tracedump)
install(FILES docs/tracedump.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES frontends/completion/tracedump.bash RENAME tracedump
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES frontends/completion/tracedump.zsh RENAME _tracedump
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN *.1 EXCLUDE)
if(TRACEDUMP_STATIC)
    return()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tracedump)
install(TARGETS ${libraries} EXPORT tracedump)
install(DIRECTORY include/tracedump TYPE INCLUDE)
install(EXPORT tracedump NAMESPACE tracedump:: FILE tracedump-config.cmake DESTINATION ${package_folder})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(tracedump-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tracedump-config-version.cmake DESTINATION ${package_folder})

# The file finds its prefix from its own place, so that the tree can be installed anywhere.
file(RELATIVE_PATH prefix_from_pc /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
string(REGEX REPLACE "/$" "" prefix_from_pc ${prefix_from_pc})
list(TRANSFORM dependencies REPLACE "^.*/lib([^/]+)\\.(so|a)$" "\\1" OUTPUT_VARIABLE private_flags)
list(TRANSFORM private_flags PREPEND -l)
list(JOIN private_flags " " private_flags)
configure_file(${CMAKE_CURRENT_LIST_DIR}/tracedump.pc.in tracedump.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracedump.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

file(WRITE ${PROJECT_BINARY_DIR}/triggers "activate-noawait ldconfig\n")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tracedump authors")
set(CPACK_PACKAGE_DESCRIPTION "Opens recordings from Linux perf and Android's simpleperf, and shows their
hardware trace at every level from raw bytes to instructions. Includes the C library and the
Python package.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3 (>= 3.10)")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
include(CPack)
