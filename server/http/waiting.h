#pragma once

#include <functional>
#include <list>
#include <utility>

namespace firn::http {

// The connections that are not being answered, the one that has waited longest first. Not
// thread-safe.
class Waiting {
 public:
  // A connection's, until it leaves or is destroyed.
  class Place {
   public:
    Place(Waiting& waiting, std::function<void()> close)
        : all_(waiting.all_), place_(all_.insert(all_.end(), this)), close_(std::move(close)) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() { Leave(); }

    void Leave() {
      if (place_ != all_.end()) all_.erase(std::exchange(place_, all_.end()));
    }

   private:
    friend class Waiting;

    std::list<Place*>& all_;
    std::list<Place*>::iterator place_;
    std::function<void()> close_;
  };

  // False if there is none.
  bool CloseFirst() {
    if (all_.empty()) return false;
    all_.front()->close_();
    all_.front()->Leave();
    return true;
  }

 private:
  std::list<Place*> all_;
};

}  // namespace firn::http
