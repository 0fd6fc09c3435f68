#pragma once

#include <string>

#include "node/attempt_spec.h"
#include "node/remote/protocol.h"

namespace shunter::executor {

// Reads and writes an attempt's folder for agents that cannot. It keeps nothing in memory, so the
// next service goes on where this one stopped, and the rest of the service cannot tell these agents
// from those that share the folder. Thread-safe.
class RemoteAttempt {
 public:
  explicit RemoteAttempt(node::AttemptSpec spec) : spec_(std::move(spec)) {}
  // For one whose spec is damaged. It takes statuses, and nothing else.
  explicit RemoteAttempt(const node::AttemptFolder& folder) : spec_{.path = folder.Path()} {}

  bool IsLive() const { return Exists(folder_.Secret()); }

  StatusOr<remote::Welcome> Join(const remote::Arrival& arrival) const;
  // The path of a program that Join() has listed.
  StatusOr<std::string> FileOf(const remote::Program& program) const;
  StatusOr<remote::Receipt> Store(const remote::Report& report) const;
  StatusOr<remote::News> AwaitNews(const remote::Inquiry& inquiry) const;

 private:
  Status CheckHasJoined(const std::string& replica) const;
  // "" for a file that is not the replica's to write.
  std::string PathOf(const std::string& replica, std::string_view piece) const;
  Status StorePieces(const remote::Report& report, remote::Receipt& receipt) const;
  Strings PeersAwaitedBy(const std::string& replica) const;
  StringMap AllClaims() const;

  const node::AttemptSpec spec_;
  const node::AttemptFolder folder_ = spec_.Folder();
};

}  // namespace shunter::executor
