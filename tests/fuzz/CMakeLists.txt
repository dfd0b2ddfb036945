# The targets are plain C, so that any compiler's test program can replay inputs through them.
add_library(fuzz_targets STATIC bundle.c column_rules.c command_trial.c item_rules.c library_trials.c
    output_rules.c target.c ../../frontends/cli/main.c)
set_source_files_properties(../../frontends/cli/main.c PROPERTIES COMPILE_DEFINITIONS main=tracedump_main)
target_compile_definitions(fuzz_targets PRIVATE TRACEDUMP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_targets PRIVATE frontends)

# scripts/fuzz sets this flag.
if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
    # The rules' own branches should not steer the search.
    target_compile_options(fuzz_targets PRIVATE -fno-sanitize=fuzzer-no-link)
    add_executable(tracedump-fuzz entry.c $<TARGET_OBJECTS:base>)
    target_link_libraries(tracedump-fuzz PRIVATE fuzz_targets frontends objects -fsanitize=fuzzer)
    set_target_properties(tracedump-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_dependencies(tracedump-fuzz tracedump-fixture)
endif()
