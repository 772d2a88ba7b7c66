set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# A folder compiles as one file, so its headers are parsed once. The preset `debug` turns that off.
option(CMAKE_UNITY_BUILD "Compile each folder as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# GCC takes the files in a unity file for headers.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# Bounds checks stay on in every build, since the tool parses binaries and files from anywhere.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE -O2)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
# Parts go into injected libraries, so all code is position-independent. Nothing is interposed, so it
# can still be inlined.
add_compile_options(-fPIC -fno-semantic-interposition -fvisibility-inlines-hidden -ffunction-sections)
add_compile_definitions(_GLIBCXX_ASSERTIONS)

# A tree built on one system must start on another whose libstdc++ is older. libgcc stays shared:
# a task's plug-in throws exceptions that the worker catches, and both need the same unwinder.
add_link_options(-static-libstdc++ -Wl,--as-needed,--gc-sections)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
                                  CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()
