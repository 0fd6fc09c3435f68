#pragma once

#include <map>
#include <string>

#include "node/attempt_folder.h"
#include "node/remote/service_link.h"

namespace shunter::remote {

// Brings into this machine's copy of the attempt's folder what the service and the replica's peers
// write to theirs.
class Listener {
 public:
  Listener(node::AttemptFolder folder, std::string replica, const Ticket& ticket)
      : folder_(std::move(folder)), replica_(std::move(replica)), link_(ticket) {}

  // Waits for the next news, and stores it.
  Status Listen();

 private:
  Inquiry NextInquiry() const;
  Status Store(const News& news);
  Status StoreShells(const News& news);

  const node::AttemptFolder folder_;
  const std::string replica_;
  ServiceLink link_;
  std::string version_;
  // For each open shell, the last letter of its input.
  std::map<std::string, int64_t> typed_through_;
};

}  // namespace shunter::remote
