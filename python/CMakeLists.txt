# The Python package. Its native module has libtracedump linked in, so the folder works wherever it is put.
set(TRACEDUMP_PYTHON_DIR lib/python3/dist-packages CACHE STRING "Where the Python package goes, under the prefix")
# The module keeps to the stable ABI, so the headers of any version from 3.10 on serve for all.
foreach(minor RANGE 10 29)
    list(APPEND header_folders python3.${minor})
endforeach()
find_path(PYTHON_INCLUDE_DIR Python.h PATH_SUFFIXES ${header_folders})
if(NOT PYTHON_INCLUDE_DIR)
    message(STATUS "Python package: no, the headers of Python 3.10 or later are not found; install python3-dev")
    return()
endif()
message(STATUS "Python package: yes")

set(package ${CMAKE_CURRENT_BINARY_DIR}/tracedump)
add_library(python_module MODULE native.c findings.c ../frontends/problems.c ../frontends/assumed.c
            ../frontends/absences.c $<TARGET_OBJECTS:base>)
target_include_directories(python_module PRIVATE ../frontends)
target_include_directories(python_module SYSTEM PRIVATE ${PYTHON_INCLUDE_DIR})
target_compile_options(python_module PRIVATE ${strict_warnings})
target_link_libraries(python_module PRIVATE base tracedump_static)
target_link_options(python_module PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(python_module PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})

# With the sources beside the module, the build folder can be imported from.
file(GLOB sources CONFIGURE_DEPENDS tracedump/*.py tracedump/*.pyi tracedump/py.typed)
foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    configure_file(${source} ${package}/${name} COPYONLY)
endforeach()

install(TARGETS python_module DESTINATION ${TRACEDUMP_PYTHON_DIR}/tracedump COMPONENT python)
install(FILES ${sources} DESTINATION ${TRACEDUMP_PYTHON_DIR}/tracedump COMPONENT python)
