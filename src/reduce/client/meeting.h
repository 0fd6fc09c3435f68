#pragma once

#include <string>
#include <vector>

#include "reduce/client/settings.h"
#include "reduce/wire.h"

// Ranks find each other by calling rank 0, which answers all of them at once.
namespace shunter::reduce {

struct MeetingAddress {
  Endpoint endpoint;
  // Keeps strangers out even without a secret. All zeros for an address that users chose.
  Token token{};

  // "HOST:PORT", or "HOST:PORT/TOKEN".
  static MeetingAddress Parse(std::string_view text);
  std::string Text() const;
};

// Rank 0's listening end.
struct Meeting {
  // On a free port of a numeric address.
  static Meeting Open(const std::string& host);
  static Meeting OpenAt(const MeetingAddress& address);

  MeetingAddress address;
  Fd listener;
};

struct Directory {
  Token group{};
  // Where each rank listens.
  std::vector<Endpoint> workers;
  // The same for ranks on one machine.
  Strings hosts;
};

// Both wait for every rank, and throw unless all have the same size, reducers and wire.
Directory HostMeeting(Meeting meeting, const Settings& settings, const Endpoint& own);
Directory AttendMeeting(const MeetingAddress& address, const Settings& settings,
                        const Endpoint& own);

}  // namespace shunter::reduce
