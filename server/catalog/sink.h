#pragma once

namespace firn::catalog {

// Where a streaming call sends its messages.
template <typename Message>
class Sink {
 public:
  virtual ~Sink() = default;

  // May block. False if the receiver has gone.
  virtual bool Send(const Message& message) = 0;
  virtual bool IsOpen() const = 0;
};

}  // namespace firn::catalog
