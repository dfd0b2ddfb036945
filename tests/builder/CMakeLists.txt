# The fixture builder shares no code with tracedump, so that one mistake cannot hide in both.
find_library(FIXTURE_ZSTD_LIBRARY zstd REQUIRED)
find_library(FIXTURE_ELF_LIBRARY elf REQUIRED)

add_library(fixture_builder STATIC
  arguments.c aux_info.c builder.c caches.c compress.c container.c control.c data.c etm.c events.c
  expression.c feature_sections.c fixed_packet.c fixture_builder.c frames.c instruction.c kernel.c
  ledger.c parser.c program.c pt.c records.c replay.c replay_etm.c replay_pt.c replay_spe.c ring.c
  ring_drivers.c ring_recorder.c sample.c simpleperf.c sink.c spe.c steps.c trace.c)
target_compile_features(fixture_builder PUBLIC c_std_11)
target_compile_definitions(fixture_builder PRIVATE _POSIX_C_SOURCE=200809L _FILE_OFFSET_BITS=64)
target_include_directories(fixture_builder PUBLIC include)
target_link_libraries(fixture_builder PRIVATE ${FIXTURE_ZSTD_LIBRARY} ${FIXTURE_ELF_LIBRARY})

add_executable(tracedump-fixture main.c)
target_compile_definitions(tracedump-fixture PRIVATE _POSIX_C_SOURCE=200809L)
target_link_libraries(tracedump-fixture PRIVATE fixture_builder)
set_target_properties(tracedump-fixture PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
