firn_library(firn_wire
  SOURCES details.cc names.cc value.cc
  PUBLIC firn_iceberg firn_proto
  PRIVATE absl::cord)
