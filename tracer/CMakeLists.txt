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
  runtime/launch_attributes.cpp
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

# The self-test's kernels, as machine code for each target that CUDA 13 serves.
set(self_test_sources runtime/self_test/kernels.cu runtime/self_test/launches.hpp)
set(self_test_kernels ${PROJECT_BINARY_DIR}/libexec/self-test.fatbin)
foreach(sm 75 80 86 89 90 100 103 120)
  list(APPEND self_test_targets -gencode=arch=compute_${sm},code=sm_${sm})
endforeach()
add_custom_command(
  OUTPUT ${self_test_kernels}
  COMMAND ${NVCC} -std=c++20 -fatbin -Werror all-warnings ${self_test_targets} -I..
          runtime/self_test/kernels.cu -o ${self_test_kernels}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${self_test_sources})
foreach(target IN LISTS amd_targets)
  list(APPEND self_test_kernels ${PROJECT_BINARY_DIR}/libexec/self-test-${target}.co)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/libexec/self-test-${target}.co
    COMMAND ${HIP_CLANG} -x hip -std=c++20 -O2 -Werror --offload-arch=${target} --offload-device-only
            --no-gpu-bundle-output -nogpulib -nogpuinc -mcode-object-version=5 -D__HIP_PLATFORM_AMD__
            -I.. -I../sdk -idirafter ${HIP_HEADERS} runtime/self_test/kernels.cu
            -o ${PROJECT_BINARY_DIR}/libexec/self-test-${target}.co
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${self_test_sources} ../sdk/tuner/v1/hip.hpp)
endforeach()
tuner_program(tuner-self-test-nvidia libexec runtime/self_test/main.cpp runtime/self_test/cuda_gpu.cpp
              ${self_test_kernels})
target_link_libraries(tuner-self-test-nvidia PRIVATE tracer_runtime)
add_dependencies(tuner-injected tuner-self-test-nvidia)
install(TARGETS tuner-self-test-nvidia DESTINATION libexec)
install(FILES ${self_test_kernels} DESTINATION libexec)

if(TUNER_AMD)
  tuner_program(tuner-self-test-amd libexec runtime/self_test/main.cpp runtime/self_test/hip_gpu.cpp)
  target_link_libraries(tuner-self-test-amd PRIVATE platform rocm_headers)
  add_dependencies(tuner-injected tuner-self-test-amd)
  install(TARGETS tuner-self-test-amd DESTINATION libexec)

  file(GLOB sources CONFIGURE_DEPENDS runtime/hsa/*.cpp)
  add_library(tuner-hsa MODULE ${sources} ${PROJECT_SOURCE_DIR}/platform/older_glibc.cpp)
  set_target_properties(tuner-hsa PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  target_link_libraries(tuner-hsa PRIVATE tracer rocm_headers)
  target_link_options(tuner-hsa PRIVATE -Wl,--no-undefined,-z,nodelete
                      -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime/hsa/exports.map)
  add_dependencies(tuner-injected tuner-hsa)
  install(TARGETS tuner-hsa DESTINATION libexec)
endif()
