find_package(GTest REQUIRED)
include(GoogleTest)

function(firn_test name)
  firn_executable(${name} ${ARGN} GTest::gmock_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # Tests take far longer to optimise than to run.
  target_compile_options(${name} PRIVATE -O0)
  # Time for the model's 500 histories under a sanitizer.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
firn_test(unit_tests SOURCES ${unit_sources} PRIVATE firn_bench firn_catalog firn_rocksdb)

file(GLOB model_sources CONFIGURE_DEPENDS sim/rows/*.cc sim/ownership/*.cc)
firn_test(model_tests SOURCES ${model_sources} PRIVATE firn_catalog firn_rocksdb)

file(GLOB power_cut_sources CONFIGURE_DEPENDS sim/power_cuts/*.cc)
firn_test(fault_tests SOURCES ${power_cut_sources} PRIVATE firn_catalog firn_rocksdb)

firn_test(client_tests SOURCES clients/cpp/client_test.cc PRIVATE Firn::client firn_wire)
target_compile_definitions(client_tests PRIVATE FIRN_SERVER="$<TARGET_FILE:firn-server>")
add_dependencies(client_tests firn-server)

firn_executable(ceiling SOURCES bench/ceiling.cc
  PRIVATE firn_allocator firn_bench firn_proto_grpc firn_rocksdb)

# Other builds only compile the fuzzers, so that they keep working and are linted.
foreach(name avro metadata predicates routes vectors)
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer")
    firn_executable(fuzz-${name} SOURCES fuzz/${name}.cc PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT fuzz/${name}.cc)
    firn_configure(fuzz-${name})
    target_compile_options(fuzz-${name} PRIVATE -O0)
  endif()
  target_link_libraries(fuzz-${name} PRIVATE firn_catalog firn_forms firn_http)
endforeach()
