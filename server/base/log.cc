#include "server/base/log.h"

#include <array>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "util/text.h"

namespace firn::log {
namespace {

spdlog::logger& Logger() {
  // Never destroyed, as gRPC's threads may log while the process exits.
  static spdlog::logger* const kLogger = [] {
    auto* logger = new spdlog::logger("firn", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return logger;
  }();
  return *kLogger;
}

spdlog::level::level_enum ToSpdlog(Level level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  return kLevels[static_cast<size_t>(level)];
}

}  // namespace

void SetLevel(Level level) { Logger().set_level(ToSpdlog(level)); }

void Write(Level level, absl::string_view message) {
  if (Logger().should_log(ToSpdlog(level))) Logger().log(ToSpdlog(level), "{}", Printable(message));
}

}  // namespace firn::log
