#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reduce/client/carrier.h"
#include "reduce/client/notes.h"
#include "reduce/client/settings.h"

namespace shunter::reduce {

// Watches every other rank, over connections that carry no tensors, and turns
// each way of being stuck into an error that names the culprit. The first rank to know tells the
// others, so that nobody blames a rank that merely gave up first.
class Monitor : public Task {
 public:
  struct Hooks {
    std::function<Traffic()> traffic;
    // Fails the operations under way.
    std::function<void(const std::string&)> abort;
  };

  Monitor(Loop& loop, const Settings& settings, Ledger& ledger, Hooks hooks);

  void Attach(uint32_t rank, Fd connection);
  bool HasAllRanks() const;
  void Run() override;

  void Fail(const std::string& reason);
  // Says goodbye. Operations that this rank finished can still finish on the others.
  void Leave();

 private:
  struct Peer {
    std::string name;
    std::unique_ptr<Notes> notes;
    Nanos heard = 0;
    Ledger::Standing standing;
    // How many operations it had finished when it left.
    std::optional<uint64_t> left_after;
  };

  void Hear(Peer& peer);
  void Tick(Nanos now);
  void TrackProgress(const Traffic& traffic, Nanos now);
  void Beat();
  void TellRanks(const Json& note);

  // Each gives the reason to fail, or "".
  std::string Diagnose(const Traffic& traffic, Nanos now);
  std::string Silence(Nanos limit, Nanos now) const;
  std::string Mismatch(const Signature& own, bool out_of_patience) const;
  std::string Stall(const Signature& own, const Traffic& traffic, Nanos now);

  const Settings& settings_;
  Ledger& ledger_;
  Hooks hooks_;
  Nanos beat_interval_;
  std::vector<Peer> peers_;
  Ledger::Standing standing_;
  uint64_t bytes_moved_ = 0;
  Nanos last_tick_ = SteadyNanos();
  Nanos last_beat_ = 0;
  Nanos last_progress_ = last_tick_;
  // When there was last a good reason for this rank's oldest operation to stand still.
  Nanos last_excuse_ = last_tick_;
  std::optional<std::string> failure_;
  Nanos failed_at_ = 0;
  bool finished_ = false;
};

}  // namespace shunter::reduce
