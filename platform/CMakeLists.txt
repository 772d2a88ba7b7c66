file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX older_glibc) # Each program links that itself.
add_library(platform STATIC ${sources})
target_include_directories(platform PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(platform SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(
  platform
  PUBLIC nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE Boost::headers OpenSSL::Crypto SQLite::SQLite3 ${ZSTD_LIBRARY} ${LZ4_LIBRARY} ZLIB::ZLIB
          ${CMAKE_DL_LIBS})
