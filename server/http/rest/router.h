#pragma once

#include <memory>

#include "server/http/message.h"

namespace firn::catalog {
class Catalog;
}

namespace firn::http::rest {

// The Iceberg REST catalog protocol, which only translates. Thread-safe.
class Router {
 public:
  explicit Router(catalog::Catalog& catalog);
  ~Router();

  Response Answer(const Request& request);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace firn::http::rest
