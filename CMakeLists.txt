cmake_minimum_required(VERSION 3.25)

# Under pip, scripts/build has not run. The path that isolates pip's build would hide pip itself.
if(SKBUILD)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH
                          ${CMAKE_CURRENT_SOURCE_DIR}/scripts/install-build-tools
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
project(tuner VERSION 0.1.0 LANGUAGES CXX)

option(TUNER_TESTS "Build the tests" ON)
option(TUNER_AMD "Build the AMD back end, which needs LLVM 22 and the headers of HIP and HSA" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
if(TUNER_AMD)
  include(cmake/Amd.cmake)
endif()
include(cmake/Layout.cmake)
include(cmake/Targets.cmake)

add_subdirectory(platform)
add_subdirectory(tracer)
add_subdirectory(agent)
add_subdirectory(harness)
add_subdirectory(cli)
if(TUNER_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()

include(cmake/Package.cmake)
