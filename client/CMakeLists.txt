firn_library(firn_client
  FOLDER cpp
  PUBLIC firn_proto absl::statusor absl::time
  PRIVATE firn_proto_grpc firn_wire_core spdlog::spdlog)
target_include_directories(firn_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/cpp/include>)
target_compile_features(firn_client PUBLIC cxx_std_20)
add_library(Firn::client ALIAS firn_client)

if(NOT FIRN_BUILD_SERVER)
  return()
endif()

firn_library(firn_bench
  FOLDER bench
  PUBLIC Firn::client firn_wire
  PRIVATE firn_iceberg firn_proto_grpc CURL::libcurl nlohmann_json::nlohmann_json)

firn_library(firn_forms
  FOLDER cli/parse
  PUBLIC Firn::client firn_wire
  PRIVATE nlohmann_json::nlohmann_json)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cc)
list(FILTER cli_sources EXCLUDE REGEX "/cli/parse/[^/]+$")
firn_executable(firn SOURCES ${cli_sources}
  PRIVATE firn_allocator firn_bench firn_forms CLI11::CLI11 OpenSSL::Crypto
    nlohmann_json::nlohmann_json)
