add_library(
  tracer STATIC
  binary/attributes.cpp
  binary/container.cpp
  binary/cubin.cpp
  binary/elf.cpp
  isa/nvidia/code_offsets.cpp
  isa/nvidia/decoder.cpp
  isa/nvidia/encoder.cpp
  isa/nvidia/instruction.cpp
  isa/nvidia/probe_reader.cpp
  analysis/control_flow.cpp
  analysis/liveness.cpp
  analysis/mbarrier_waits.cpp
  analysis/sites.cpp
  analysis/stretches.cpp
  analysis/structure.cpp
  verify/comparison.cpp
  verify/verifier.cpp
  splice/apply.cpp
  splice/plan.cpp
  splice/probes.cpp
  splice/record_planner.cpp
  splice/splicer.cpp
  trace/summariser.cpp
  trace/trace.cpp
  report/stalls.cpp
  report/text.cpp)
target_link_libraries(tracer PUBLIC platform)
set_source_files_properties(trace/summariser.cpp isa/nvidia/decoder.cpp PROPERTIES COMPILE_OPTIONS -O2)

# The only part that needs a GPU.
add_library(tracer_runtime STATIC runtime/driver.cpp runtime/interceptor.cpp runtime/record_buffer.cpp)
target_include_directories(tracer_runtime SYSTEM PUBLIC ${CUDA_HEADERS} ${CUPTI_HEADERS})
target_link_libraries(tracer_runtime PUBLIC tracer)
