# Each folder of code is one target, named after its path: tracer/nvidia/isa is tracer_nvidia_isa.
#
#   USES     the folders that it may include. They must be declared first, so there is no cycle.
#   LINKS    outside libraries
#   APART    files that stay out of the unity file. Each needs a shared library that must not be
#            loaded into a traced program, or takes long to compile and can go beside the rest.
#   WITHOUT  files that are not compiled

function(tuner_add_folder target folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "USES;LINKS;APART;WITHOUT")
  get_filename_component(folder ${folder} ABSOLUTE)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(name IN LISTS arg_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "/${name}$")
  endforeach()
  target_sources(${target} PRIVATE ${sources})
  foreach(name IN LISTS arg_APART)
    set_source_files_properties(${folder}/${name} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
  foreach(used IN LISTS arg_USES)
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${target} uses ${used}, which must be declared before it")
    endif()
  endforeach()
  if(CMAKE_UNITY_BUILD AND arg_USES)
    target_precompile_headers(${target} REUSE_FROM platform)
  endif()
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
endfunction()

function(tuner_library folder)
  get_filename_component(path ${folder} ABSOLUTE)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  string(REPLACE / _ target ${path})
  add_library(${target} STATIC)
  tuner_add_folder(${target} ${folder} ${ARGN})
endfunction()

# An executable in bin/ or libexec/, from a list of files.
function(tuner_executable target destination)
  add_executable(${target} ${ARGN} $<TARGET_OBJECTS:older_glibc>)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
endfunction()

# An installed executable, from a folder.
function(tuner_program target destination folder)
  tuner_executable(${target} ${destination})
  tuner_add_folder(${target} ${folder} ${ARGN})
  install(TARGETS ${target} DESTINATION ${destination})
endfunction()

# A library that is loaded into other people's programs. It exports only what its map lists.
function(tuner_module target folder exports_map)
  add_library(${target} MODULE $<TARGET_OBJECTS:older_glibc>)
  tuner_add_folder(${target} ${folder} ${ARGN})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  target_link_options(${target} PRIVATE -Wl,--no-undefined,-z,nodelete
                      -Wl,--version-script=${PROJECT_SOURCE_DIR}/${exports_map})
  install(TARGETS ${target} DESTINATION libexec)
endfunction()

# Compiles kernels of our own into libexec/NAME.fatbin, and into NAME-TARGET.co for each AMD target
# unless NVIDIA_ONLY is given. The program OF is built after them.
function(tuner_kernels name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg NVIDIA_ONLY OF "GENCODE;DEPENDS")
  set(stem ${PROJECT_BINARY_DIR}/libexec/${name})
  set(binaries ${stem}.fatbin)
  list(TRANSFORM arg_GENCODE PREPEND -gencode=)
  add_custom_command(
    OUTPUT ${stem}.fatbin
    COMMAND ${NVCC} -std=c++20 -fatbin ${arg_GENCODE} -I${PROJECT_SOURCE_DIR} ${source} -o ${stem}.fatbin
            "$<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror=all-warnings>"
    COMMAND_EXPAND_LISTS
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${source} ${arg_DEPENDS})
  if(NOT arg_NVIDIA_ONLY)
    foreach(target IN LISTS amd_targets)
      list(APPEND binaries ${stem}-${target}.co)
      add_custom_command(
        OUTPUT ${stem}-${target}.co
        COMMAND ${HIP_CLANG} -x hip -std=c++20 -O2 --offload-arch=${target} --offload-device-only
                --no-gpu-bundle-output -nogpulib -nogpuinc -mcode-object-version=5 -D__HIP_PLATFORM_AMD__
                -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/sdk -idirafter ${HIP_HEADERS} ${source}
                -o ${stem}-${target}.co
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        DEPENDS ${source} ${arg_DEPENDS} ${PROJECT_SOURCE_DIR}/sdk/tuner/v1/hip.hpp)
    endforeach()
  endif()
  add_custom_target(kernels-${name} DEPENDS ${binaries})
  add_dependencies(${arg_OF} kernels-${name})
  install(FILES ${binaries} DESTINATION libexec)
endfunction()
