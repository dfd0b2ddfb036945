add_subdirectory(builder)
add_subdirectory(damage)
add_subdirectory(fuzz)

find_library(criterion_LIBRARY criterion)
if(NOT criterion_LIBRARY)
    message(STATUS "Tests: no, Criterion is not found; install libcriterion-dev")
    return()
endif()

file(GLOB test_sources CONFIGURE_DEPENDS *_test.c support/*.c)
add_executable(tracedump-tests ${test_sources} $<TARGET_OBJECTS:base>)
target_include_directories(tracedump-tests PRIVATE .)
target_compile_definitions(tracedump-tests PRIVATE
    TRACEDUMP_PROGRAM="$<TARGET_FILE:tracedump>" TRACEDUMP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(tracedump-tests PRIVATE fuzz_targets frontends objects fixture_builder ${criterion_LIBRARY})
add_dependencies(tracedump-tests tracedump tracedump-damage tracedump-fixture)
add_test(NAME tracedump COMMAND tracedump-tests)
