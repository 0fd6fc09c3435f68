#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "reduce/client/link.h"
#include "reduce/client/meeting.h"
#include "reduce/client/monitor.h"
#include "reduce/client/plan.h"
#include "reduce/gate.h"
#include "reduce/lanes.h"

namespace shunter::reduce {

// One rank's buffers for an all-reduce. They may be the same, and may not otherwise overlap.
struct Operands {
  const void* input = nullptr;
  void* output = nullptr;
  uint64_t count = 0;
  Type type = Type::kFloat32;
  Operator op = Operator::kSum;
};

// A rank's threads and connections. Every rank also sums, with a reducer's own code, so a target is
// either: first the ranks in order, itself included, then the reducers.
class Mesh {
 public:
  Mesh(Settings settings, const Directory& directory, Fd listener);
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;
  ~Mesh();

  const Settings& Setup() const { return settings_; }
  Ledger& Operations() { return ledger_; }

  // Building the mesh: from one thread, and the same calls on every rank.
  void ConnectMonitor();
  void ConnectDirectLanes();
  // Returns the link's number, and opens it if it is new.
  size_t LinkTo(size_t target, uint32_t lane);
  uint32_t LanesOf(size_t target) const { return lanes_offered_[target]; }
  void Expect(size_t link, double rate);

  // From any thread.
  std::shared_ptr<Request> Start(const Plan& plan, const Operands& operands, Type wire_type);
  void Fail(const std::string& reason);
  // Fails what is under way, and waits until the sums that this rank owes have been sent.
  void Close();

 private:
  struct Opened {
    size_t target = 0;
    Purpose purpose = Purpose::kLane;
    uint32_t lane = 0;
    size_t loop = 0;
    std::unique_ptr<Link> link;
  };

  void Admit(const Hello& hello, Fd connection);
  Dialled Reach(size_t target, Purpose purpose, uint32_t lane);
  size_t Open(size_t target, Purpose purpose, uint32_t lane);
  std::vector<Piece> PiecesOf(const Plan& plan, const Signature& signature) const;
  Traffic LookAtLinks() const;
  void AbortLinks(const std::string& reason);

  Settings settings_;
  Token group_;
  std::vector<Target> targets_;
  std::vector<uint32_t> lanes_offered_;
  Ledger ledger_;
  Crowding crowding_;
  Loops loops_;
  Lanes lanes_;
  // It also keeps operations in one order on all links.
  mutable Mutex mutex_;
  std::deque<Opened> links_ ABSL_GUARDED_BY(mutex_);
  std::vector<size_t> direct_links_;
  std::unique_ptr<Monitor> monitor_;
  std::unique_ptr<Gate> gate_;
  std::once_flag closed_;
};

}  // namespace shunter::reduce
