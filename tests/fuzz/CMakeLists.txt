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

# One unity file for each folder, as in the main build.
add_library(readers STATIC ${root}/tracer/nvidia/isa/instruction.cpp)
foreach(folder platform tracer/elf tracer/model tracer/chip tracer/trace tracer/records tracer/nvidia/binary
               tracer/amd/binary tracer/metrics tracer/causes tracer/pipeline tracer/diagnose tracer/report tracer/pictures)
  file(GLOB sources CONFIGURE_DEPENDS ${root}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "base64|fmt_library|hash|older_glibc")
  target_sources(readers PRIVATE ${sources})
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(readers PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_include_directories(readers PUBLIC ${root})
target_link_libraries(readers PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json z zstd lz4)

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE readers)
endforeach()
