#include "reduce/client/mesh.h"

#include <algorithm>

#include "reduce/client/blame.h"
#include "reduce/error.h"

namespace shunter::reduce {
namespace {

Target TargetOf(uint32_t rank, const Directory& directory) {
  return {.name = RanksNamed({rank}), .endpoint = directory.workers[rank]};
}

std::vector<Target> TargetsOf(const Settings& settings, const Directory& directory,
                              const Placement& placement) {
  std::vector<Target> targets;
  targets.reserve(placement.Machines() + settings.reducers.size());
  for (uint32_t machine = 0; machine < placement.Machines(); ++machine)
    targets.push_back(TargetOf(placement.LeaderOf(machine), directory));
  for (const Endpoint& reducer : settings.reducers)
    targets.push_back({.name = "reducer " + reducer.Text(), .endpoint = reducer});
  return targets;
}

}  // namespace

Mesh::Mesh(Settings settings, const Directory& directory, Fd listener)
    : settings_(std::move(settings)),
      directory_(directory),
      placement_(directory.hosts, settings_.rank),
      targets_(TargetsOf(settings_, directory, placement_)),
      lanes_offered_(targets_.size(), std::min<uint32_t>(settings_.threads, kMaxLanes)),
      loops_(
          StartLoops(placement_.IsLeader() && placement_.Machines() > 1 ? settings_.threads : 1)),
      lanes_(loops_, nullptr) {
  Loop& loop = *loops_.front();
  loop.Call([&] {
    monitor_ = std::make_unique<Monitor>(
        loop, settings_, ledger_,
        Monitor::Hooks{.traffic = [this] { return LookAtCarriers(); },
                       .abort = [this](const std::string& reason) { AbortCarriers(reason); }});
    gate_ = std::make_unique<Gate>(
        loop, std::move(listener),
        Gate::Options{
            .secret = settings_.secret,
            .group = GroupId(),
            .threads = static_cast<uint32_t>(settings_.threads),
            .on_admitted = [this](const Hello& hello, Fd fd) { Admit(hello, std::move(fd)); }});
  });
}

void Mesh::Admit(const Hello& hello, Fd connection) {
  if (hello.purpose == Purpose::kControl && hello.size == settings_.size)
    return monitor_->Attach(hello.rank, std::move(connection));
  if (hello.size != placement_.Machines()) return;
  if (hello.purpose == Purpose::kLane) return lanes_.Add(hello, StreamOver(std::move(connection)));
  const MutexLock lock(mutex_);
  callers_.emplace(Caller(hello.purpose, hello.lane, hello.rank), std::move(connection));
}

Dialled Mesh::Call(const Target& target, const Hello& hello, Nanos patience) {
  return Dial(target, hello, settings_, patience, [this] { ledger_.ThrowIfFailed(); });
}

void Mesh::ConnectMonitor() {
  const Hello hello{.purpose = Purpose::kControl,
                    .group = GroupId(),
                    .rank = settings_.rank,
                    .size = settings_.size};
  // Of two ranks, the higher calls the lower.
  for (uint32_t rank = 0; rank < settings_.rank; ++rank) {
    Fd connection = Call(TargetOf(rank, directory_), hello, settings_.silence).socket;
    loops_.front()->Call([&] { monitor_->Attach(rank, std::move(connection)); });
  }
  // All must be there, to be told of any later trouble.
  for (bool whole = false; !whole; SleepFor(kMillisecond)) {
    ledger_.ThrowIfFailed();
    loops_.front()->Call([&] { whole = monitor_->HasAllRanks(); });
  }
}

void Mesh::AwaitReducer(size_t target) {
  Target awaited = targets_[target];
  awaited.may_start_late = true;
  Call(awaited, MachineHello(Purpose::kCheck, 0), settings_.silence);
}

bool Mesh::Answers(size_t target, Nanos patience) {
  try {
    return Call(targets_[target], MachineHello(Purpose::kCheck, 0), patience).socket.IsOpen();
  } catch (const Error&) {
    return false;
  }
}

Hello Mesh::MachineHello(Purpose purpose, uint32_t lane) const {
  return {.purpose = purpose,
          .group = GroupId(),
          .rank = placement_.OwnMachine(),
          .size = placement_.Machines(),
          .lane = lane};
}

Fd Mesh::Reach(size_t target, const Hello& hello) {
  Dialled dialled = Call(targets_[target], hello,
                         IsReducer(target) ? settings_.ReducerSilence() : settings_.silence);
  lanes_offered_[target] = dialled.threads;
  return std::move(dialled.socket);
}

Loop& Mesh::JoinOwnLane(const Hello& hello, NewStream connection) {
  lanes_.Add(hello, std::move(connection));
  return LoopFor(lanes_.LoopOf(hello));
}

std::vector<Fd> Mesh::ConnectMachines(Purpose purpose, uint32_t lane) {
  std::vector<Fd> connections(placement_.Machines());
  const uint32_t own = placement_.OwnMachine();
  for (uint32_t machine = 0; machine < own; ++machine)
    connections[machine] = Reach(machine, MachineHello(purpose, lane));
  for (uint32_t machine = own + 1; machine < connections.size();) {
    ledger_.ThrowIfFailed();
    MutexLock lock(mutex_);
    auto caller = callers_.extract(Caller(purpose, lane, machine));
    lock.Unlock();
    if (caller) {
      connections[machine++] = std::move(caller.mapped());
    } else {
      SleepFor(kMillisecond);
    }
  }
  return connections;
}

void Mesh::Watch(Carrier& carrier) {
  {
    const MutexLock lock(mutex_);
    carriers_.push_back(&carrier);
  }
  // The others may have been aborted already.
  if (const std::optional<std::string> failure = ledger_.Failure()) carrier.Abort(*failure);
}

std::vector<Carrier*> Mesh::Carriers() const {
  const MutexLock lock(mutex_);
  return carriers_;
}

Traffic Mesh::LookAtCarriers() const {
  Traffic traffic;
  for (const Carrier* carrier : Carriers()) carrier->Look(traffic);
  return traffic;
}

void Mesh::AbortCarriers(const std::string& reason) {
  for (Carrier* carrier : Carriers()) carrier->Abort(reason);
}

void Mesh::Fail(const std::string& reason) {
  loops_.front()->Call([&] {
    // News that is still unread may be the cause.
    monitor_->Run();
    monitor_->Fail(reason);
  });
}

void Mesh::Flush(Nanos deadline) const {
  while (!lanes_.AreFlushed() && SteadyNanos() < deadline) SleepFor(kMillisecond);
}

void Mesh::Leave() {
  loops_.front()->Call([this] { monitor_->Leave(); });
}

void Mesh::Stop() {
  for (const auto& loop : loops_) loop->Stop();
  gate_.reset();
  monitor_.reset();
}

}  // namespace shunter::reduce
