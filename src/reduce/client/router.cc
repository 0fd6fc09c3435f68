#include "reduce/client/router.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "reduce/client/blame.h"
#include "reduce/client/memory_pipe.h"
#include "reduce/error.h"

namespace shunter::reduce {
namespace {

void FailAndHangUp(Link& link, const std::string& reason) {
  HeldSums unwanted;
  const std::vector<Shard> left = link.Stop(unwanted);
  link.HangUp();
  for (const Shard& shard : left) shard.request->Fail(reason);
}

}  // namespace

void Router::Start(const Transfer& transfer) {
  const MutexLock lock(mutex_);
  Shard whole{.request = transfer.request,
              .header = {.signature = transfer.request->Asked(),
                         .position = started_,
                         .bytes = transfer.bytes},
              .input = transfer.input,
              .output = transfer.output};
  // A shard with no payload would have no position of its own.
  if (transfer.bytes == 0) {
    whole.input = whole.output = whole.request->spare_unit.data();
    whole.header.bytes = kUnit;
  }
  started_ = whole.Positions().to;
  whole.request->Hold();
  if (!plan_) return Queue({whole});
  Send(*plan_, whole);
}

// Passes the hold that `whole` has on its request to the shards.
void Router::Send(const Plan& plan, const Shard& whole) {
  if (failure_) return whole.request->Fail(*failure_);
  const uint64_t position = whole.header.position;
  std::vector<Piece> pieces = Divide(plan, position, whole.header.bytes);
  // Each machine starts with another target, so that their first chunks do not queue at one port.
  const uint32_t machine = mesh_.Where().OwnMachine();
  std::ranges::rotate(pieces,
                      pieces.begin() + static_cast<std::ptrdiff_t>((machine + 1) % pieces.size()));
  const auto batch = std::make_shared<Batch>();
  std::map<Loop*, std::vector<std::pair<Link*, Shard>>> by_loop;
  for (const Piece& piece : pieces) {
    const Opened& opened = links_[piece.link];
    Shard shard =
        whole.Part({.from = position + piece.offset, .to = position + piece.offset + piece.bytes});
    shard.batch = opened.target == machine ? nullptr : batch;
    if (shard.batch) batch->bytes += kUnit + Padded(piece.bytes);
    by_loop[opened.loop].emplace_back(opened.link.get(), std::move(shard));
  }
  whole.request->Hold(static_cast<int>(pieces.size()) - 1);
  for (auto& [loop, shards] : by_loop) {
    loop->Post([posted = std::move(shards)]() mutable {
      for (auto& [link, shard] : posted) link->Add(std::move(shard));
    });
  }
}

void Router::Queue(std::vector<Shard> shards) {
  for (Shard& shard : shards) {
    if (failure_) {
      shard.request->Fail(*failure_);
    } else {
      waiting_.push_back(std::move(shard));
    }
  }
}

uint64_t Router::Started() const {
  const MutexLock lock(mutex_);
  return started_;
}

std::vector<Router::Reading> Router::Read() const {
  const MutexLock lock(mutex_);
  std::vector<Reading> readings;
  readings.reserve(links_.size());
  for (const Opened& opened : links_) {
    const Link::LinkVitals& vitals = opened.link->Look();
    readings.push_back(
        {.target = opened.target,
         .planned_rate = opened.planned_rate,
         .round_trip = opened.round_trip,
         .bytes_moved = vitals.bytes_moved,
         .position = vitals.busy ? std::optional(vitals.position.load()) : std::nullopt,
         .broken = vitals.broken,
         .flow_time = vitals.flow_time,
         .flow_bytes = vitals.flow_bytes});
  }
  return readings;
}

void Router::Look(Traffic& traffic) const {
  const MutexLock lock(mutex_);
  for (const Opened& opened : links_) {
    const Link::LinkVitals& vitals = opened.link->Look();
    const std::string& name = mesh_.NameOf(opened.target);
    if (vitals.garbled) traffic.garbled.push_back(name);
    // A reducer that fails is done without, so it is never a reason for the group to fail.
    if (mesh_.IsReducer(opened.target)) {
      traffic.bytes_moved += vitals.bytes_moved;
    } else {
      vitals.AddTo(traffic, name);
    }
  }
}

void Router::Abort(const std::string& reason) {
  const MutexLock lock(mutex_);
  if (failure_) return;
  failure_ = reason;
  Queue(std::exchange(waiting_, {}));
  for (const Opened& opened : links_)
    opened.loop->Post([link = opened.link.get(), reason] { FailAndHangUp(*link, reason); });
}

Progress Router::Pause(HeldSums& held) {
  MutexLock lock(mutex_);
  plan_.reset();
  Progress progress{.started = started_};
  std::vector<std::pair<Loop*, Link*>> links;
  links.reserve(links_.size());
  for (const Opened& opened : links_) links.emplace_back(opened.loop, opened.link.get());
  lock.Unlock();

  std::vector<Shard> left;
  for (const auto& [loop, link] : links)
    loop->Call([&, link = link] { std::ranges::move(link->Stop(held), std::back_inserter(left)); });
  std::ranges::sort(left, {}, [](const Shard& shard) { return shard.header.position; });
  for (const Shard& shard : left) progress.missing.push_back(shard.Positions());

  lock.Lock();
  std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(left));
  Queue(std::move(left));
  Traffic traffic;
  lock.Unlock();
  // What such a link wrote is neither an input nor a sum.
  Look(traffic);
  if (!traffic.garbled.empty()) throw Failed("{}", GarbledBy(traffic.garbled));
  return progress;
}

void Router::Fill(const HeldSums& sums) {
  const MutexLock lock(mutex_);
  const auto keep = [this](const Shard& part) {
    mutex_.AssumeHeld();
    // Joined up again, since a machine that starts this transfer later will divide it whole.
    Shard* last = waiting_.empty() ? nullptr : &waiting_.back();
    if (last != nullptr && last->request == part.request &&
        last->Positions().to == part.header.position) {
      last->header.bytes += part.header.bytes;
    } else {
      part.request->Hold();
      waiting_.push_back(part);
    }
  };
  for (const Shard& shard : std::exchange(waiting_, {})) {
    Interval rest = shard.Positions();
    for (const auto& [position, run] : sums.Within(rest)) {
      if (rest.from < position) keep(shard.Part({.from = rest.from, .to = position}));
      rest.from = position + run.size();
      const Shard filled = shard.Part({.from = position, .to = rest.from});
      std::memcpy(filled.output, run.data(), filled.header.bytes);
    }
    if (rest.Size() > 0) keep(shard.Part(rest));
    shard.request->Release();
  }
}

void Router::CloseLinks() {
  MutexLock lock(mutex_);
  std::vector<Opened> closing = std::exchange(links_, {});
  lock.Unlock();
  ++epoch_;
  for (Opened& opened : closing) {
    opened.loop->Call([&] {
      FailAndHangUp(*opened.link, "The lane was closed.");
      opened.link.reset();
    });
  }
}

size_t Router::LinkTo(size_t target, uint32_t lane) {
  MutexLock lock(mutex_);
  const auto found = std::ranges::find_if(
      links_, [&](const Opened& link) { return link.target == target && link.lane == lane; });
  if (found != links_.end()) return found - links_.begin();
  lock.Unlock();

  Hello hello = mesh_.MachineHello(Purpose::kLane, lane);
  hello.epoch = epoch_;
  Opened opened{.target = target, .lane = lane, .loop = &mesh_.LoopFor(target + lane)};
  NewStream connection;
  if (target == mesh_.Where().OwnMachine()) {
    const auto [near, far] = MemoryPipe();
    opened.loop = &mesh_.JoinOwnLane(hello, far);
    connection = near;
  } else {
    Fd socket = mesh_.Reach(target, hello);
    opened.round_trip = LeastRoundTrip(socket.Get());
    connection = StreamOver(std::move(socket));
  }
  opened.loop->Call([&] {
    opened.link = std::make_unique<Link>(*opened.loop, connection, opened.round_trip, crowding_);
  });
  lock.Lock();
  links_.push_back(std::move(opened));
  return links_.size() - 1;
}

Nanos Router::RoundTripOf(size_t link) const {
  const MutexLock lock(mutex_);
  return links_[link].round_trip;
}

std::shared_ptr<Request> Router::Probe(const Plan& plan, std::span<std::byte> buffer) {
  const Signature signature{.count = buffer.size() / sizeof(float)};
  auto request = std::make_shared<Request>(signature);
  const MutexLock lock(mutex_);
  Send(plan, {.request = request,
              .header = {.signature = signature, .bytes = buffer.size()},
              .input = buffer.data(),
              .output = buffer.data()});
  return request;
}

void Router::Expect(size_t link, double rate, Nanos round_trip) {
  const Window window = Window::Planned(rate, round_trip);
  const bool keeps_sums = !mesh_.Setup().reducers.empty();
  const MutexLock lock(mutex_);
  Opened& opened = links_[link];
  opened.planned_rate = rate;
  opened.loop->Post([=, followed = opened.link.get()] { followed->Follow(window, keeps_sums); });
}

void Router::Resume(Plan plan) {
  const MutexLock lock(mutex_);
  for (const Shard& shard : std::exchange(waiting_, {})) Send(plan, shard);
  plan_ = std::move(plan);
}

}  // namespace shunter::reduce
