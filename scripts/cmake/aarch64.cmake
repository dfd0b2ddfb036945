# Cross-compiles for AArch64 Linux, against the distribution's arm64 packages unpacked in the build folder.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)

get_property(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT in_try_compile AND NOT EXISTS /usr/lib/aarch64-linux-gnu/libdw.a)
    set(CMAKE_FIND_ROOT_PATH ${CMAKE_BINARY_DIR}/sysroot)
    set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
    set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
    set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
    if(NOT EXISTS ${CMAKE_FIND_ROOT_PATH}/usr)
        message(STATUS "Fetching arm64 libraries into ${CMAKE_FIND_ROOT_PATH}")
        execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../fetch-sysroot ${CMAKE_FIND_ROOT_PATH}
                        COMMAND_ERROR_IS_FATAL ANY)
    endif()
endif()
