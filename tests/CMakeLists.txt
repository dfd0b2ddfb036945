add_subdirectory(builder)
add_subdirectory(damage)
add_subdirectory(fuzz)

add_executable(tracedump-pull bench/pull.c)
target_include_directories(tracedump-pull PRIVATE ../include)
target_link_libraries(tracedump-pull PRIVATE $<TARGET_FILE:tracedump_static> ${program_dependencies} Threads::Threads)
add_dependencies(tracedump-pull tracedump_static)

add_executable(tracedump-two-readers threads/two_readers.c)
target_link_libraries(tracedump-two-readers PRIVATE tracedump_static)
set_target_properties(tracedump-two-readers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Built here too, so that the linter knows their flags.
add_library(examples OBJECT ../docs/examples/count_packets.c ../docs/examples/list_branches.c)
target_link_libraries(examples PRIVATE tracedump_static)

find_library(criterion_LIBRARY criterion)
if(NOT criterion_LIBRARY)
    message(STATUS "Tests: no, Criterion is not found; install libcriterion-dev")
    return()
endif()

file(GLOB test_sources CONFIGURE_DEPENDS *_test.c support/*.c)
add_executable(tracedump-tests ${test_sources} $<TARGET_OBJECTS:base>)
target_include_directories(tracedump-tests PRIVATE .)
target_compile_definitions(tracedump-tests PRIVATE
    TRACEDUMP_PROGRAM="$<TARGET_FILE:tracedump>" TRACEDUMP_PULL="$<TARGET_FILE:tracedump-pull>"
    TRACEDUMP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(tracedump-tests PRIVATE fuzz_targets frontends objects fixture_builder ${criterion_LIBRARY})
add_dependencies(tracedump-tests tracedump tracedump-damage tracedump-fixture tracedump-pull tracedump-two-readers)
add_test(NAME tracedump COMMAND tracedump-tests)
