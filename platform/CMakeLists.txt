tuner_library(. APART base64.cpp compression.cpp hash.cpp fmt_library.cpp WITHOUT older_glibc.cpp
              LINKS OpenSSL::Crypto ${ZSTD_LIBRARY} ${LZ4_LIBRARY} ZLIB::ZLIB)
target_include_directories(platform SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(platform PUBLIC nlohmann_json::nlohmann_json Boost::headers Threads::Threads)

# Every other folder reuses these. The preset `debug` does without them, and so shows a missing include.
if(CMAKE_UNITY_BUILD)
  target_precompile_headers(platform PRIVATE <algorithm> <chrono> <filesystem> <functional> <future> <map>
                            <optional> <set> <variant> <fmt/format.h> <nlohmann/json.hpp>)
  set_source_files_properties(fmt_library.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()

tuner_library(process USES platform APART process.cpp LINKS ${CMAKE_DL_LIBS})
tuner_library(storage USES platform APART sqlite.cpp LINKS ${SQLITECPP_LIBRARY} SQLite::SQLite3)

# Every program links this object, since nothing refers to it before libstdc++ does.
add_library(older_glibc OBJECT older_glibc.cpp)
set_target_properties(older_glibc PROPERTIES UNITY_BUILD OFF)
