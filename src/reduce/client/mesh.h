#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "base/mutex.h"
#include "reduce/client/dial.h"
#include "reduce/client/meeting.h"
#include "reduce/client/monitor.h"
#include "reduce/client/placement.h"
#include "reduce/gate.h"
#include "reduce/lanes.h"

namespace shunter::reduce {

// A rank's threads, and its ways to the others. Every leader also sums, with a reducer's own code,
// so a target is either: first the machines in order, its own included, then the reducers.
class Mesh {
 public:
  Mesh(Settings settings, const Directory& directory, Fd listener);
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;
  ~Mesh() { Stop(); }

  const Settings& Setup() const { return settings_; }
  const Placement& Where() const { return placement_; }
  const Token& GroupId() const { return directory_.group; }
  Ledger& Operations() { return ledger_; }
  bool IsReducer(size_t target) const { return target >= placement_.Machines(); }
  const std::string& NameOf(size_t target) const { return targets_[target].name; }
  // Numbers that follow each other fall on different threads.
  Loop& LoopFor(size_t number) const { return *loops_[number % loops_.size()]; }

  // Connecting: from one thread at a time. All of these throw if they fail.
  void ConnectMonitor();
  // Until it answers, and shows that it has the secret.
  void AwaitReducer(size_t target);
  Hello MachineHello(Purpose purpose, uint32_t lane) const;
  Fd Reach(size_t target, const Hello& hello);
  // As it said when it was last reached.
  uint32_t LanesOf(size_t target) const { return lanes_offered_[target]; }
  // Returns the lane's loop.
  Loop& JoinOwnLane(const Hello& hello, NewStream connection);
  // One connection to each machine's leader. That of its own is not open.
  std::vector<Fd> ConnectMachines(Purpose purpose, uint32_t lane);

  // Tries once.
  bool Answers(size_t target, Nanos patience);

  // The monitor looks at it, and aborts it when the group fails. It must outlive Stop().
  void Watch(Carrier& carrier);
  void Fail(const std::string& reason);
  // Waits until the sums that this rank owes have been sent.
  void Flush(Nanos deadline) const;
  // Says goodbye, and fails what is under way.
  void Leave();
  void Stop();

 private:
  // Purpose, lane and machine.
  using Caller = std::tuple<Purpose, uint32_t, uint32_t>;

  void Admit(const Hello& hello, Fd connection);
  Dialled Call(const Target& target, const Hello& hello, Nanos patience);
  std::vector<Carrier*> Carriers() const;
  Traffic LookAtCarriers() const;
  void AbortCarriers(const std::string& reason);

  Settings settings_;
  Directory directory_;
  Placement placement_;
  std::vector<Target> targets_;
  std::vector<uint32_t> lanes_offered_;
  Ledger ledger_;
  Loops loops_;
  Lanes lanes_;
  mutable Mutex mutex_;
  std::vector<Carrier*> carriers_ ABSL_GUARDED_BY(mutex_);
  std::map<Caller, Fd> callers_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Monitor> monitor_;
  std::unique_ptr<Gate> gate_;
};

}  // namespace shunter::reduce
