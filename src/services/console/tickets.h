#pragma once

#include <deque>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"

namespace shunter::console {

// A link cannot carry a header, and a token must not be in one. A ticket stands for it once.
struct Ticket {
  std::string authorization;
  // The path and query of the one download that it allows. If empty, it signs a browser in.
  std::string target;
  std::string file_name;
};

// Thread-safe. They last ten minutes, and not past the end of the service.
class Tickets {
 public:
  std::string Issue(Ticket ticket);
  std::optional<Ticket> Take(const std::string& id);

 private:
  struct Issued {
    std::string id;
    Nanos end_time = 0;
    Ticket ticket;
  };

  Mutex mutex_;
  // Oldest first.
  std::deque<Issued> issued_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::console
