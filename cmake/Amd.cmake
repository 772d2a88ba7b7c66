# LLVM's decoder and assembler are linked in, so the installed tree does not need LLVM. Of ROCm only
# headers are used: it loads at run time.
find_program(LLVM_CONFIG llvm-config-22 REQUIRED)
function(ask_llvm variable)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND ${answer})
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()
ask_llvm(LLVM_HEADERS --includedir)
ask_llvm(LLVM_LIBRARIES --link-static --libfiles amdgpuasmparser amdgpudisassembler)

set(rocm_header_folders $ENV{ROCM_PATH}/include /opt/rocm/include)
find_path(HIP_HEADERS hip/hip_runtime_api.h HINTS ${rocm_header_folders} REQUIRED)
find_path(HSA_HEADERS hsa/hsa_api_trace.h HINTS ${rocm_header_folders} REQUIRED)
add_library(rocm_headers INTERFACE)
target_include_directories(rocm_headers SYSTEM INTERFACE ${HIP_HEADERS} ${HSA_HEADERS})
# Without the second, hsa_api_trace.h looks for its neighbours in ROCm's source tree.
target_compile_definitions(rocm_headers INTERFACE __HIP_PLATFORM_AMD__ AMD_INTERNAL_BUILD)

find_program(HIP_CLANG clang++-22 REQUIRED)
set(amd_targets gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1150 gfx1200)
