file(GLOB sources CONFIGURE_DEPENDS machine/*.cpp config/*.cpp build/*.cpp jobs/*.cpp programs/*.cpp
     campaign/*.cpp study/*.cpp)
add_library(harness STATIC ${sources})
target_include_directories(harness PUBLIC ${PROJECT_SOURCE_DIR}/sdk)
target_compile_definitions(harness PRIVATE YAML_CPP_STATIC_DEFINE)
target_link_libraries(harness PUBLIC tracer agent PRIVATE Boost::headers ${YAML_CPP_LIBRARY})

# Machine code for Hopper, and PTX that the driver compiles for any other GPU.
set(judge_kernels ${PROJECT_BINARY_DIR}/libexec/tensors.fatbin)
add_custom_command(
  OUTPUT ${judge_kernels}
  COMMAND ${NVCC} -std=c++20 -fatbin -Werror all-warnings -gencode=arch=compute_90,code=sm_90
          -gencode=arch=compute_75,code=compute_75 worker/tensors.cu -o ${judge_kernels}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS worker/tensors.cu)

tuner_program(
  tuner-worker libexec
  worker/gpu.cpp
  worker/judge.cpp
  worker/main.cpp
  worker/planned_contender.cpp
  worker/queue.cpp
  worker/tracing.cpp
  worker/workspace.cpp
  ${judge_kernels})
target_link_libraries(tuner-worker PRIVATE harness tracer_runtime)
install(TARGETS tuner-worker DESTINATION libexec)
install(FILES ${judge_kernels} DESTINATION libexec)

# The harness compiles plug-ins itself, at run time. This only gives clang-tidy their flags.
add_library(shipped_plugins OBJECT EXCLUDE_FROM_ALL ../kernels/flash_attention/cudnn_attention.cpp)
target_include_directories(shipped_plugins PRIVATE ${PROJECT_SOURCE_DIR}/sdk)
target_include_directories(shipped_plugins SYSTEM PRIVATE ${CUDA_HEADERS} ${CUDNN_FRONTEND_HEADERS}
                                                          ${nvidia_packages}/nvidia/cudnn/include)
