cmake_minimum_required(VERSION 3.21)
project(tracedump VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Shows the Arm SPE, CoreSight or Intel PT trace in any perf.data")

option(TRACEDUMP_WITH_OPENCSD "Decode CoreSight, if OpenCSD is found" ON)
option(TRACEDUMP_WITH_LIBIPT "Decode Intel PT, if libipt is found" ON)
option(TRACEDUMP_WITH_CAPSTONE "Disassemble, if Capstone is found" ON)
option(TRACEDUMP_WITH_PYTHON "Build the Python package, if Python's headers are found" ON)
option(TRACEDUMP_STATIC "Build one static program, and no shared library" OFF)
option(TRACEDUMP_QUICK_START "Link OpenCSD into the program and load Capstone on demand, to start sooner" ON)
option(TRACEDUMP_STRICT "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the tests, if Criterion is found" ON)
set(TRACEDUMP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/scripts/cmake)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
set(strict_warnings -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
    -Wwrite-strings $<$<BOOL:${TRACEDUMP_STRICT}>:-Werror>)
if(TRACEDUMP_SANITIZE)
    add_compile_options(-fsanitize=${TRACEDUMP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${TRACEDUMP_SANITIZE})
endif()

include(GNUInstallDirs)
include(Hardening)
include(Dependencies)

# Plumbing, which the library and the program each take a copy of.
file(GLOB base_sources CONFIGURE_DEPENDS core/base/*.c)
add_library(base OBJECT ${base_sources})
target_include_directories(base PUBLIC core PRIVATE include)
target_compile_options(base PRIVATE ${strict_warnings})
target_link_libraries(base PUBLIC Threads::Threads)

# A folder named after an optional library is built only with it.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS core/*.c backends/*.c)
list(REMOVE_ITEM library_sources ${base_sources})
foreach(absent IN LISTS absent_libraries)
    list(FILTER library_sources EXCLUDE REGEX "/backends/[a-z]+/${absent}/[^/]+$")
endforeach()
add_library(objects OBJECT ${library_sources})
target_include_directories(objects PUBLIC . include)
target_compile_definitions(objects PUBLIC ${library_switches} PRIVATE TD_VERSION="${PROJECT_VERSION}")
target_compile_options(objects PRIVATE ${strict_warnings})
target_link_libraries(objects PUBLIC base ${dependencies})

include(Libraries)

file(GLOB_RECURSE frontend_sources CONFIGURE_DEPENDS frontends/*.c)
list(FILTER frontend_sources EXCLUDE REGEX "/frontends/cli/main\\.c$")
add_library(frontends OBJECT ${frontend_sources})
target_include_directories(frontends PUBLIC frontends include)
target_compile_options(frontends PRIVATE ${strict_warnings})
target_link_libraries(frontends PUBLIC base m)

add_executable(tracedump frontends/cli/main.c $<TARGET_OBJECTS:base>)
target_compile_options(tracedump PRIVATE ${strict_warnings})
target_link_libraries(tracedump PRIVATE frontends $<TARGET_FILE:tracedump_static> ${program_dependencies})
add_dependencies(tracedump tracedump_static)

# Python cannot load a module that needs a sanitizer's runtime.
if(TRACEDUMP_WITH_PYTHON AND NOT TRACEDUMP_STATIC AND NOT TRACEDUMP_SANITIZE)
    add_subdirectory(python)
endif()

include(Packaging)

if(BUILD_TESTING AND NOT TRACEDUMP_STATIC)
    enable_testing()
    add_subdirectory(tests)
endif()
