# A project of its own, since libFuzzer needs clang. scripts/fuzz builds it.
cmake_minimum_required(VERSION 3.25)
project(tuner_fuzzers LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

file(GLOB readers CONFIGURE_DEPENDS ${root}/tracer/binary/*.cpp ${root}/tracer/trace/*.cpp
     ${root}/tracer/chip/*.cpp ${root}/tracer/explain/*.cpp ${root}/tracer/report/*.cpp)
add_library(
  readers STATIC
  ${readers}
  ${root}/platform/compression.cpp
  ${root}/platform/files.cpp
  ${root}/platform/sizes.cpp
  ${root}/platform/text.cpp
  ${root}/tracer/analysis/roles.cpp
  ${root}/tracer/isa/nvidia/instruction.cpp)
target_include_directories(readers PUBLIC ${root})
target_link_libraries(readers PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json z zstd lz4)

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE readers)
endforeach()
