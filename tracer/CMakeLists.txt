file(GLOB_RECURSE sources CONFIGURE_DEPENDS binary/*.cpp isa/*.cpp analysis/*.cpp verify/*.cpp
     splice/*.cpp amd/*.cpp ptx/*.cpp chip/*.cpp capture/*.cpp trace/*.cpp explain/*.cpp report/*.cpp)
list(FILTER sources EXCLUDE REGEX machine_code_)
add_library(tracer STATIC ${sources} runtime/protocol.cpp)
target_link_libraries(tracer PUBLIC platform)
if(TUNER_AMD)
  target_sources(tracer PRIVATE isa/amd/machine_code_llvm.cpp)
  set_source_files_properties(isa/amd/machine_code_llvm.cpp PROPERTIES COMPILE_FLAGS "-isystem ${LLVM_HEADERS}")
  target_link_libraries(tracer PRIVATE ${LLVM_LIBRARIES} ZLIB::ZLIB ${ZSTD_LIBRARY})
else()
  target_sources(tracer PRIVATE isa/amd/machine_code_absent.cpp)
endif()
set_source_files_properties(trace/addresses.cpp trace/ring_reader.cpp trace/summariser.cpp
                            trace/footprint.cpp trace/trace_file.cpp trace/trace.cpp
                            isa/nvidia/listing.cpp capture/agreement.cpp capture/guess.cpp
                            capture/page_map.cpp PROPERTIES COMPILE_OPTIONS -O2)

# The only parts that need a GPU.
add_library(
  tracer_runtime STATIC
  runtime/binaries.cpp
  runtime/driver.cpp
  runtime/interceptor.cpp
  runtime/launch_call.cpp
  runtime/pc_sampler.cpp
  runtime/record_buffer.cpp
  runtime/twin.cpp
  runtime/watcher.cpp)
target_include_directories(tracer_runtime SYSTEM PUBLIC ${CUDA_HEADERS} ${CUPTI_HEADERS})
target_link_libraries(tracer_runtime PUBLIC tracer)

file(GLOB sources CONFIGURE_DEPENDS runtime/injected/*.cpp)
add_library(tuner-injected MODULE ${sources} ${PROJECT_SOURCE_DIR}/platform/older_glibc.cpp)
set_target_properties(tuner-injected PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
target_link_libraries(tuner-injected PRIVATE tracer_runtime)
target_link_options(tuner-injected PRIVATE -Wl,--no-undefined,-z,nodelete
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime/injected/exports.map)
install(TARGETS tuner-injected DESTINATION libexec)

file(GLOB sources CONFIGURE_DEPENDS runtime/relaunch/*.cpp)
tuner_program(tuner-relaunch libexec ${sources})
target_link_libraries(tuner-relaunch PRIVATE tracer_runtime)
add_dependencies(tuner-injected tuner-relaunch)
install(TARGETS tuner-relaunch DESTINATION libexec)

if(TUNER_AMD)
  file(GLOB sources CONFIGURE_DEPENDS runtime/hsa/*.cpp)
  add_library(tuner-hsa MODULE ${sources} ${PROJECT_SOURCE_DIR}/platform/older_glibc.cpp)
  set_target_properties(tuner-hsa PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  target_link_libraries(tuner-hsa PRIVATE tracer rocm_headers)
  target_link_options(tuner-hsa PRIVATE -Wl,--no-undefined,-z,nodelete
                      -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime/hsa/exports.map)
  add_dependencies(tuner-injected tuner-hsa)
  install(TARGETS tuner-hsa DESTINATION libexec)
endif()
