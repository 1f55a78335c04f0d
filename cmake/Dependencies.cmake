# Everything comes from Debian's packages; cmake/build-packages.txt lists them.

# What the client library needs. FirnConfig.cmake finds the same for those who link it.
find_package(absl REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Protobuf REQUIRED)
find_package(spdlog REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

if(NOT FIRN_BUILD_SERVER)
  return()
endif()

find_package(BZip2 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PostgreSQL 14 REQUIRED)
find_package(pugixml REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

pkg_check_modules(murmurhash REQUIRED IMPORTED_TARGET libmurmurhash)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(snappy REQUIRED IMPORTED_TARGET snappy)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

find_path(BEAST_INCLUDE_DIR boost/beast.hpp REQUIRED)

find_library(CJOSE_LIBRARY cjose REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(ROARING_LIBRARY roaring REQUIRED)
find_library(GRPC_REFLECTION_LIBRARY grpc++_reflection REQUIRED)

# Linked statically: as a shared library it pays a call for each of its many thread-local counters.
find_library(ROCKSDB_ARCHIVE librocksdb.a REQUIRED)
add_library(firn_rocksdb INTERFACE)
target_link_libraries(firn_rocksdb INTERFACE
  ${ROCKSDB_ARCHIVE} bz2 lz4 PkgConfig::snappy PkgConfig::zstd ZLIB::ZLIB Threads::Threads)

# A commit's memory is freed by another thread than the one that took it, which glibc is slow at.
add_library(firn_allocator INTERFACE)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
  target_link_libraries(firn_allocator INTERFACE
    -Wl,--push-state,--no-as-needed ${MIMALLOC_LIBRARY} -Wl,--pop-state)
endif()
