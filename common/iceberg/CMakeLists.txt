firn_library(firn_iceberg FOLDER .
  PUBLIC firn_util nlohmann_json::nlohmann_json
  PRIVATE
    ${DEFLATE_LIBRARY} ${ROARING_LIBRARY} BZip2::BZip2 LibLZMA::LibLZMA PkgConfig::murmurhash PkgConfig::snappy
    PkgConfig::zstd ZLIB::ZLIB)
