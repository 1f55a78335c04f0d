#pragma once

#include <span>

#include "client/cli/demo/stage.h"

namespace firn::cli::demo {

struct Scene {
  const char* table;
  const char* title;
  void (*play)(Stage&);
};

std::span<const Scene> Scenes();

}  // namespace firn::cli::demo
