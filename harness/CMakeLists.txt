file(GLOB sources CONFIGURE_DEPENDS machine/*.cpp config/*.cpp build/*.cpp jobs/*.cpp programs/*.cpp
     projects/*.cpp campaign/*.cpp study/*.cpp scaffold/*.cpp)
add_library(harness STATIC ${sources})
target_include_directories(harness PUBLIC ${PROJECT_SOURCE_DIR}/sdk)
target_compile_definitions(harness PRIVATE YAML_CPP_STATIC_DEFINE)
set_source_files_properties(jobs/accuracy.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(harness PUBLIC tracer agent PRIVATE Boost::headers ${YAML_CPP_LIBRARY})

# Machine code for Hopper, and PTX that the driver compiles for any other GPU.
foreach(name tensors survey)
  list(APPEND judge_kernels ${PROJECT_BINARY_DIR}/libexec/${name}.fatbin)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/libexec/${name}.fatbin
    COMMAND ${NVCC} -std=c++20 -fatbin -Werror all-warnings -gencode=arch=compute_90,code=sm_90
            -gencode=arch=compute_75,code=compute_75 worker/${name}.cu -o ${PROJECT_BINARY_DIR}/libexec/${name}.fatbin
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS worker/${name}.cu worker/tensors_dialect.cuh)
endforeach()
foreach(target IN LISTS amd_targets)
  list(APPEND judge_kernels ${PROJECT_BINARY_DIR}/libexec/tensors-${target}.co)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/libexec/tensors-${target}.co
    COMMAND ${HIP_CLANG} -x hip -std=c++20 -O2 -Werror --offload-arch=${target} --offload-device-only
            --no-gpu-bundle-output -nogpulib -nogpuinc -mcode-object-version=5 -D__HIP_PLATFORM_AMD__
            -I../sdk -idirafter ${HIP_HEADERS} worker/tensors.cu -o ${PROJECT_BINARY_DIR}/libexec/tensors-${target}.co
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS worker/tensors.cu worker/tensors_dialect.cuh ../sdk/tuner/v1/hip.hpp)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS worker/*.cpp)
list(FILTER sources EXCLUDE REGEX hip_runtime)
tuner_program(tuner-worker libexec ${sources} ${judge_kernels})
target_link_libraries(tuner-worker PRIVATE harness tracer_runtime)
if(TUNER_AMD)
  target_sources(tuner-worker PRIVATE worker/hip_runtime.cpp)
  target_link_libraries(tuner-worker PRIVATE rocm_headers)
else()
  target_sources(tuner-worker PRIVATE worker/hip_runtime_absent.cpp)
endif()
install(TARGETS tuner-worker DESTINATION libexec)
install(FILES ${judge_kernels} DESTINATION libexec)

add_library(tuner-timer MODULE timer/entry.cpp ${PROJECT_SOURCE_DIR}/platform/older_glibc.cpp)
set_target_properties(tuner-timer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
target_link_libraries(tuner-timer PRIVATE tracer_runtime)
target_link_options(tuner-timer PRIVATE -Wl,--no-undefined,-z,nodelete
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/tracer/runtime/injected/exports.map)
add_dependencies(tuner-worker tuner-timer)
install(TARGETS tuner-timer DESTINATION libexec)

tuner_program(tuner-confine libexec confine/main.cpp confine/new_root.cpp)
target_include_directories(tuner-confine PRIVATE ${PROJECT_SOURCE_DIR})
file(GLOB sources CONFIGURE_DEPENDS confine/landlock/*.cpp)
tuner_program(tuner-landlock libexec ${sources})
target_include_directories(tuner-landlock PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tuner-landlock PRIVATE ${SECCOMP_LIBRARY} Threads::Threads)
add_dependencies(tuner-worker tuner-confine tuner-landlock)
install(TARGETS tuner-confine tuner-landlock DESTINATION libexec)

# The harness compiles plug-ins itself, at run time. This only gives clang-tidy their flags.
add_library(shipped_plugins OBJECT EXCLUDE_FROM_ALL ../kernels/flash_attention/cudnn_attention.cpp)
target_include_directories(shipped_plugins PRIVATE ${PROJECT_SOURCE_DIR}/sdk)
target_include_directories(shipped_plugins SYSTEM PRIVATE ${CUDA_HEADERS} ${CUDNN_FRONTEND_HEADERS}
                                                          ${nvidia_packages}/nvidia/cudnn/include)
