# libtracedump, static and shared. Each exports only the td_ names.
set(all_objects $<TARGET_OBJECTS:objects> $<TARGET_OBJECTS:base>)

# Hidden symbols still clash in an archive, so the objects are merged and those symbols made local.
add_custom_command(OUTPUT tracedump.o
    COMMAND ${CMAKE_LINKER} -r -o tracedump.o ${all_objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden tracedump.o
    DEPENDS objects base ${all_objects} COMMAND_EXPAND_LISTS VERBATIM)
add_library(tracedump_static STATIC tracedump.o)
target_link_libraries(tracedump_static PRIVATE ${dependencies} pthread)
set_target_properties(tracedump_static PROPERTIES LINKER_LANGUAGE C EXPORT_NAME static)
set(libraries tracedump_static)

if(NOT TRACEDUMP_STATIC)
    add_library(tracedump_shared SHARED ${all_objects})
    target_link_libraries(tracedump_shared PRIVATE ${dependencies} Threads::Threads)
    target_link_options(tracedump_shared PRIVATE -Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
    set_target_properties(tracedump_shared PROPERTIES
        LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME tracedump)
    list(APPEND libraries tracedump_shared)
endif()

foreach(library IN LISTS libraries)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME tracedump)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
