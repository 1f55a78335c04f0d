cmake_minimum_required(VERSION 3.25)
project(Firn VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(FIRN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(util)
add_subdirectory(iceberg)
add_subdirectory(proto)
add_subdirectory(wire)
add_subdirectory(server)
add_subdirectory(client)

if(FIRN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
