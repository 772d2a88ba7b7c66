set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # Parts go into the injected library.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# With no build type: optimised, with assertions. Most code is not hot, and -O1 compiles it sooner;
# tracer/ asks for more.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_compile_definitions(_GLIBCXX_ASSERTIONS)

# A tree built on one system must start on another whose libstdc++ is older. libgcc stays shared:
# a task's plug-in throws exceptions that the worker catches, and both need the same unwinder.
add_link_options(-static-libstdc++ -Wl,--as-needed,--gc-sections)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()
