find_package(Catch2 REQUIRED)
include(Catch)

tuner_program(
  tuner-tests bin
  agent/agents_test.cpp
  cli/commands_test.cpp
  gpu/loop_test.cpp
  harness/campaign_test.cpp
  harness/config_test.cpp
  platform/platform_test.cpp
  support/cubins.cpp
  support/main.cpp
  support/model_server.cpp
  support/sandbox.cpp
  tracer/analysis_test.cpp
  tracer/container_test.cpp
  tracer/splice_test.cpp
  tracer/trace_test.cpp
  tracer/verifier_test.cpp)
target_link_libraries(tuner-tests PRIVATE harness Boost::headers Catch2::Catch2)
# Optimising the tests would take longer than it saves.
target_compile_options(tuner-tests PRIVATE -O0)
add_dependencies(tuner-tests tuner)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/kernels ${PROJECT_BINARY_DIR}/share/tuner/test-kernels SYMBOLIC)

# Catch2 v2 cannot skip, and v3 claims SKIP_RETURN_CODE for itself.
set(skipping SKIP_REGULAR_EXPRESSION "skipped:.this.test.needs")
catch_discover_tests(tuner-tests TEST_SPEC "~[gpu]~[long]" PROPERTIES ${skipping} TIMEOUT 900)
catch_discover_tests(tuner-tests TEST_SPEC "[long]" PROPERTIES ${skipping} LABELS long)
catch_discover_tests(tuner-tests TEST_SPEC "[gpu]" PROPERTIES ${skipping} LABELS gpu RUN_SERIAL ON)

add_test(NAME "the archive runs from another folder"
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/archive_test ${PROJECT_BINARY_DIR})
