#include "reduce/client/mesh.h"

#include <algorithm>
#include <map>

#include "reduce/error.h"

namespace shunter::reduce {
namespace {

constexpr std::chrono::milliseconds kPollInterval(1);

std::vector<Target> TargetsOf(const Settings& settings, const Directory& directory) {
  std::vector<Target> targets;
  targets.reserve(directory.workers.size() + settings.reducers.size());
  for (const Endpoint& worker : directory.workers)
    targets.push_back({.name = Format("rank {}", targets.size()), .endpoint = worker});
  for (const Endpoint& reducer : settings.reducers) {
    targets.push_back(
        {.name = "reducer " + reducer.Text(), .endpoint = reducer, .may_start_late = true});
  }
  return targets;
}

}  // namespace

Mesh::Mesh(Settings settings, const Directory& directory, Fd listener)
    : settings_(std::move(settings)),
      group_(directory.group),
      targets_(TargetsOf(settings_, directory)),
      lanes_offered_(targets_.size(), 1),
      loops_(StartLoops(settings_.threads)),
      lanes_(loops_, settings_.rank, nullptr) {
  Loop& loop = *loops_.front();
  loop.Call([&] {
    monitor_ = std::make_unique<Monitor>(
        loop, settings_, targets_, ledger_,
        Monitor::Hooks{.traffic = [this] { return LookAtLinks(); },
                       .abort = [this](const std::string& reason) { AbortLinks(reason); }});
    gate_ = std::make_unique<Gate>(
        loop, std::move(listener),
        Gate::Options{
            .secret = settings_.secret,
            .group = group_,
            .threads = static_cast<uint32_t>(settings_.threads),
            .on_admitted = [this](const Hello& hello, Fd fd) { Admit(hello, std::move(fd)); }});
  });
}

Mesh::~Mesh() { Close(); }

void Mesh::Admit(const Hello& hello, Fd connection) {
  if (hello.size != settings_.size || hello.purpose == Purpose::kMeeting) return;
  if (hello.purpose == Purpose::kControl)
    return monitor_->Attach(hello.rank, std::move(connection));
  lanes_.Add(hello, std::move(connection));
}

Dialled Mesh::Reach(size_t target, Purpose purpose, uint32_t lane) {
  const Hello hello{.purpose = purpose,
                    .group = group_,
                    .rank = settings_.rank,
                    .size = settings_.size,
                    .lane = lane};
  return Dial(targets_[target], hello, settings_.secret, settings_.silence,
              [this] { ledger_.ThrowIfFailed(); });
}

void Mesh::ConnectMonitor() {
  const auto attach = [this](size_t target) {
    Fd connection = Reach(target, Purpose::kControl, 0).socket;
    loops_.front()->Call([&] { monitor_->Attach(target, std::move(connection)); });
  };
  // Of two ranks, the higher calls the lower.
  for (size_t rank = 0; rank < settings_.rank; ++rank) attach(rank);
  // All ranks first, so that all can be told of trouble with a reducer.
  for (bool whole = false; !whole; std::this_thread::sleep_for(kPollInterval)) {
    ledger_.ThrowIfFailed();
    loops_.front()->Call([&] { whole = monitor_->HasAllRanks(); });
  }
  for (size_t target = settings_.size; target < targets_.size(); ++target) attach(target);
}

void Mesh::ConnectDirectLanes() {
  for (size_t rank = 0; rank < settings_.size; ++rank)
    direct_links_.push_back(Open(rank, Purpose::kDirectLane, 0));
}

size_t Mesh::LinkTo(size_t target, uint32_t lane) {
  MutexLock lock(mutex_);
  const auto found = std::ranges::find_if(links_, [&](const Opened& link) {
    return link.target == target && link.lane == lane && link.purpose == Purpose::kLane;
  });
  if (found != links_.end()) return found - links_.begin();
  lock.Unlock();
  return Open(target, Purpose::kLane, lane);
}

size_t Mesh::Open(size_t target, Purpose purpose, uint32_t lane) {
  Dialled dialled = Reach(target, purpose, lane);
  lanes_offered_[target] = dialled.threads;
  // Small tensors stay on one thread, which spares them the wake-ups of the others.
  const bool direct = purpose == Purpose::kDirectLane;
  const size_t loop = direct ? 0 : (target + lane) % loops_.size();
  const Link::Role role{.direct = direct, .to_self = target == settings_.rank};
  loops_[loop]->Call([&] {
    auto link = std::make_unique<Link>(*loops_[loop], std::move(dialled.socket), role, crowding_);
    const MutexLock lock(mutex_);
    links_.push_back({.target = target,
                      .purpose = purpose,
                      .lane = lane,
                      .loop = loop,
                      .link = std::move(link)});
  });
  const MutexLock lock(mutex_);
  return links_.size() - 1;
}

void Mesh::Expect(size_t link, double rate) {
  const MutexLock lock(mutex_);
  const Opened& opened = links_[link];
  loops_[opened.loop]->Post([&opened, rate] { opened.link->Expect(rate); });
}

std::vector<Piece> Mesh::PiecesOf(const Plan& plan, const Signature& signature) const {
  std::vector<Piece> pieces;
  if (!direct_links_.empty() && signature.WireBytes() <= plan.direct_limit) {
    for (const size_t link : direct_links_)
      pieces.push_back({.link = link, .bytes = signature.WireBytes()});
  } else {
    pieces = Divide(plan, signature);
  }
  // Each rank starts with another target, so that their first chunks do not queue at one port.
  std::ranges::rotate(pieces, pieces.begin() + (settings_.rank + 1) % pieces.size());
  return pieces;
}

std::shared_ptr<Request> Mesh::Start(const Plan& plan, const Operands& operands, Type wire_type) {
  const MutexLock lock(mutex_);
  const Signature signature{.sequence = ledger_.Started(),
                            .count = operands.count,
                            .type = operands.type,
                            .wire_type = wire_type,
                            .op = operands.op};
  const std::vector<Piece> pieces = PiecesOf(plan, signature);
  auto request = std::make_shared<Request>(signature, static_cast<int>(pieces.size()));
  const auto* input = static_cast<const std::byte*>(operands.input);
  if (links_[pieces.front().link].purpose == Purpose::kDirectLane && input == operands.output) {
    request->input_copy.assign(input, input + operands.count * SizeOf(operands.type));
    input = request->input_copy.data();
  }
  std::map<size_t, std::vector<std::pair<Link*, Shard>>> by_loop;
  for (const Piece& piece : pieces) {
    const uint64_t at = piece.offset / SizeOf(wire_type) * SizeOf(operands.type);
    const Opened& opened = links_[piece.link];
    if (opened.target != settings_.rank) request->wire_bytes += kUnit + Padded(piece.bytes);
    by_loop[opened.loop].emplace_back(
        opened.link.get(),
        Shard{.request = request,
              .header = {.signature = signature, .offset = piece.offset, .bytes = piece.bytes},
              .input = input + at,
              .output = static_cast<std::byte*>(operands.output) + at});
  }
  ledger_.Add(request);
  for (auto& [loop, shards] : by_loop) {
    loops_[loop]->Post([batch = std::move(shards)]() mutable {
      for (auto& [link, shard] : batch) link->Add(std::move(shard));
    });
  }
  return request;
}

Traffic Mesh::LookAtLinks() const {
  Traffic traffic;
  const MutexLock lock(mutex_);
  for (const Opened& opened : links_) {
    const Link::Vitals& vitals = opened.link->Look();
    const std::string& name = targets_[opened.target].name;
    traffic.bytes_moved += vitals.bytes_moved;
    if (!vitals.busy) continue;
    Strings& names = vitals.broken ? traffic.broken : traffic.awaited;
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return traffic;
}

void Mesh::AbortLinks(const std::string& reason) {
  const MutexLock lock(mutex_);
  for (const Opened& opened : links_)
    loops_[opened.loop]->Post([&opened, reason] { opened.link->Abort(reason); });
}

void Mesh::Fail(const std::string& reason) {
  loops_.front()->Call([&] {
    // News that is still unread may be the cause.
    monitor_->Run();
    monitor_->Fail(reason);
  });
}

void Mesh::Close() {
  std::call_once(closed_, [this] {
    const bool finished_all = !ledger_.Look().oldest;
    const Nanos deadline = SteadyNanos() + settings_.silence;
    while (finished_all && !lanes_.AreFlushed() && SteadyNanos() < deadline)
      std::this_thread::sleep_for(kPollInterval);
    loops_.front()->Call([this] { monitor_->Leave(); });
    for (const auto& loop : loops_) loop->Stop();
    gate_.reset();
    monitor_.reset();
  });
}

}  // namespace shunter::reduce
