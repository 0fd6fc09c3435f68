#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "reduce/client/ledger.h"
#include "reduce/client/meeting.h"
#include "reduce/client/network.h"
#include "reduce/client/operands.h"

namespace shunter::reduce {

// One rank of a group. All ranks start the same operations in the same order.
class Group {
 public:
  // Waits for every rank. Rank 0 passes the meeting if it has opened it already. With `network` the
  // first survey is skipped.
  Group(const Settings& settings, const MeetingAddress& address, std::optional<Meeting> meeting,
        const std::optional<Network>& network = std::nullopt);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  // Returns at once. The buffers are in use until the request is done.
  std::shared_ptr<Request> Start(const Operands& operands);
  // Fails what is under way. From any thread, any number of times.
  void Close();

  const Settings& Setup() const { return settings_; }
  // The bandwidths and shares as they are now.
  std::string Description() const;

 private:
  class Member;

  Settings settings_;
  pid_t process_;
  // Null for a group of one.
  std::unique_ptr<Member> member_;
};

}  // namespace shunter::reduce
