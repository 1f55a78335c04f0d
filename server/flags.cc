#include "server/flags.h"

#include <map>

#include <CLI/CLI.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "util/text.h"

namespace firn {
namespace {

constexpr int kUsageError = 2;

bool Parse(absl::string_view text, Address& address) {
  const size_t colon = text.rfind(':');
  if (colon == absl::string_view::npos || colon == 0) return false;
  address.host = std::string(text.substr(0, colon));
  return absl::SimpleAtoi(text.substr(colon + 1), &address.port) && address.port >= 0 &&
         address.port <= 65535;
}

bool Parse(absl::string_view text, absl::Duration& duration) {
  if (int days = 0; absl::ConsumeSuffix(&text, "d") && absl::SimpleAtoi(text, &days)) {
    duration = absl::Hours(24) * days;
  } else if (!absl::ParseDuration(text, &duration)) {
    return false;
  }
  return duration > absl::ZeroDuration();
}

bool Parse(absl::string_view text, int64_t& count) {
  return absl::SimpleAtoi(text, &count) && count > 0;
}

bool Parse(absl::string_view text, log::Level& level) {
  static const std::map<absl::string_view, log::Level> kLevels = {{"debug", log::Level::kDebug},
                                                                  {"info", log::Level::kInfo},
                                                                  {"warning", log::Level::kWarning},
                                                                  {"error", log::Level::kError}};
  const auto found = kLevels.find(text);
  if (found != kLevels.end()) level = found->second;
  return found != kLevels.end();
}

bool Parse(absl::string_view text, std::string& out) {
  out = std::string(text);
  return !out.empty();
}

std::string VariableFor(const std::string& flag) {
  return "FIRN_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag.substr(2), {{"-", "_"}}));
}

template <typename T>
void AddFlag(CLI::App& app, const std::string& flag, const char* form, T& value, const char* help) {
  const auto parse = [=, &value](const std::string& text) {
    if (!Parse(text, value)) {
      throw CLI::ValidationError(flag, Quoted(text) + " is not a valid " + form);
    }
  };
  app.add_option_function<std::string>(flag, parse, help)
      ->type_name(form)
      ->envname(VariableFor(flag))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, char** argv) {
  Flags flags;
  CLI::App app("Firn, an Apache Iceberg catalog and commit server.", "firn-server");
  app.set_version_flag("--version", "firn-server " FIRN_VERSION);
  app.footer("Example:\n  firn-server --data-dir /var/lib/firn --warehouse /srv/lake");
  AddFlag(app, "--data-dir", "DIR", flags.data_dir,
          "Where the catalog is kept. Default: firn-data");
  AddFlag(app, "--warehouse", "URI_OR_DIR", flags.warehouse,
          "Where new tables go. Default: the folder warehouse in the data folder");
  app.add_option("--allow-location", flags.allowed_locations,
                 "Another folder that tables may be in; repeatable")
      ->type_name("URI_OR_DIR")
      ->delimiter(',')
      ->envname(VariableFor("--allow-location"));
  AddFlag(app, "--grpc-listen", "HOST:PORT", flags.grpc, "Default: 127.0.0.1:8180");
  AddFlag(app, "--http-listen", "HOST:PORT", flags.http,
          "For Iceberg REST, /healthz and /readyz. Default: 127.0.0.1:8181");
  AddFlag(app, "--history-retention", "DURATION", flags.catalog.retention,
          "How long history and commit ids are kept, such as 90m or 36h. Default: 7d");
  AddFlag(app, "--max-backlog", "COUNT", flags.catalog.max_backlog,
          "Unpublished appends that a table may have. Default: 100000");
  AddFlag(app, "--log-level", "LEVEL", flags.log_level,
          "debug, info, warning or error. Default: info");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    log::Error(error.what(), " (see --help)");
    return kUsageError;
  }
  if (flags.warehouse.empty()) flags.warehouse = flags.data_dir + "/warehouse";
  return flags;
}

}  // namespace firn
