firn_library(firn_client
  SOURCES cpp/backoff.cc cpp/client.cc cpp/outcome.cc cpp/resend.cc cpp/transaction.cc
  PUBLIC firn_proto absl::statusor absl::time
  PRIVATE firn_proto_grpc firn_wire spdlog::spdlog)
target_include_directories(firn_client PUBLIC cpp/include)
target_compile_features(firn_client PUBLIC cxx_std_20)
add_library(Firn::client ALIAS firn_client)

firn_executable(firn
  SOURCES
    cli/alter_command.cc cli/commit_commands.cc cli/description.cc cli/exit.cc cli/input.cc
    cli/main.cc cli/namespace_commands.cc cli/output.cc cli/read_commands.cc cli/short_forms.cc
    cli/table_commands.cc cli/table_info.cc cli/tokens.cc cli/where.cc
    cli/demo/demo.cc cli/demo/scenes.cc cli/demo/stage.cc
  PRIVATE Firn::client firn_wire CLI11::CLI11)
