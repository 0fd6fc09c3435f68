#include "reduce/client/group.h"

#include <unistd.h>

#include <cstring>
#include <mutex>

#include "base/process.h"
#include "reduce/client/leader.h"
#include "reduce/client/local_stage.h"
#include "reduce/client/memory_socket.h"
#include "reduce/client/own_address.h"
#include "reduce/error.h"

namespace shunter::reduce {
namespace {

// A large group needs more descriptors than the usual limit of 1024 leaves.
constexpr size_t kFewTargets = 32;

// The first segment delays the wire and the last delays the result, so one takes about a
// millisecond. The result slots must cover all that the links have in flight.
SharedMemory::Shape ShapeFor(const Network& network, const Placement& placement) {
  constexpr uint64_t kLeastSegment = uint64_t{256} << 10U;
  SharedMemory::Shape shape{
      .ranks = placement.LocalRanks(), .segment_bytes = kLeastSegment, .result_slots = 8};
  if (network.empty()) return shape;
  const double rate = network[kWorkers].bandwidth;
  const Nanos round_trip = std::ranges::max(network, {}, &Capacity::round_trip).round_trip;
  shape.segment_bytes = std::bit_floor(BytesIn(kMillisecond, rate, kLeastSegment, 2U << 20U));
  shape.result_slots +=
      BytesIn(4 * kMillisecond + 3 * round_trip, rate, 0, 256U << 20U) / shape.segment_bytes;
  return shape;
}

// Open on a leader that is to have a local stage. All have one or none has, so that all cut an
// operation into the same transfers.
Fd LocalListenerFor(const Settings& settings, const Directory& directory) {
  const Placement placement(directory.hosts, settings.rank);
  const bool staged = placement.AnyShareAMachine() || settings.narrow_wire;
  return staged && placement.IsLeader() ? ListenForLocalRanks(directory.group, settings.rank)
                                        : Fd();
}

}  // namespace

// An operation goes through the local stage, or straight to the leader if there is none.
class Group::Member {
 public:
  Member(const Settings& settings, const Directory& directory, Fd listener)
      : local_listener_(LocalListenerFor(settings, directory)),
        mesh_(settings, directory, std::move(listener)) {}
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member() { Close(); }

  void Connect(const std::optional<Network>& known) {
    // It ends in a barrier, so nobody returns, and perhaps leaves, while another is connecting.
    const std::shared_ptr<Request> forming = Enter({});
    try {
      Assemble(known);
    } catch (const Error& error) {
      // The others learn why; or, if one of them failed first, this rank does.
      mesh_.Fail(error.what());
      mesh_.Operations().ThrowIfFailed();
      throw;
    }
    Launch(forming, {});
    forming->Wait();
    mesh_.LoopFor(0).Call([this] { memory_gate_.reset(); });
  }

  std::shared_ptr<Request> Start(const Operands& operands) {
    const MutexLock lock(mutex_);
    std::shared_ptr<Request> request = Enter(operands);
    Launch(request, operands);
    return request;
  }

  std::string Description() const {
    const MutexLock lock(mutex_);
    return Describe(memory_ ? memory_->Published() : network_, mesh_.Setup(), mesh_.Where());
  }

  void Close() {
    std::call_once(closed_, [this] {
      if (leader_ && !mesh_.Operations().Look().oldest) leader_->Finish();
      mesh_.Leave();
      if (stage_) stage_->Stop();
      if (leader_) leader_->Stop();
      mesh_.Stop();
    });
  }

 private:
  void Assemble(const std::optional<Network>& known) {
    const Placement& placement = mesh_.Where();
    mesh_.ConnectMonitor();
    if (placement.IsLeader()) {
      Lead(known);
    } else {
      memory_.emplace(AskForMemory(mesh_));
    }
    if (!memory_) return;
    LocalStage::Exchanger exchanger;
    if (leader_) exchanger = std::bind_front(&Leader::Start, &*leader_);
    mesh_.Watch(stage_.emplace(*memory_, placement, std::move(exchanger)));
  }

  void Lead(const std::optional<Network>& known) {
    const Placement& placement = mesh_.Where();
    // A reducer that was never there is a mistake in the job, and not a fault to ride out.
    for (size_t i = 0; i < mesh_.Setup().reducers.size(); ++i)
      mesh_.AwaitReducer(placement.Machines() + i);
    const Network network =
        placement.Machines() > 1 ? leader_.emplace(mesh_).Connect(known) : Network();
    if (local_listener_.IsOpen()) {
      const SharedMemory& memory = memory_.emplace(ShapeFor(network, placement));
      memory_gate_ = OfferMemory(mesh_, std::move(local_listener_), memory.File());
    }
    Publish(network);
    if (leader_) leader_->KeepBalanced(network, std::bind_front(&Member::Publish, this));
  }

  void Publish(const Network& network) {
    if (memory_) memory_->Publish(network);
    const MutexLock lock(mutex_);
    network_ = network;
  }

  std::shared_ptr<Request> Enter(const Operands& operands) {
    Signature signature = SignatureOf(operands, mesh_.Where(), mesh_.Setup().narrow_wire);
    signature.sequence = mesh_.Operations().Started();
    auto request = std::make_shared<Request>(signature);
    mesh_.Operations().Add(request);
    return request;
  }

  void Launch(const std::shared_ptr<Request>& request, const Operands& operands) {
    if (stage_) {
      stage_->Start(request, operands);
    } else if (leader_) {
      leader_->Start({.request = request,
                      .input = static_cast<const std::byte*>(operands.input),
                      .output = static_cast<std::byte*>(operands.output),
                      .bytes = operands.count * SizeOf(operands.type)});
    }
    request->Release();
  }

  Fd local_listener_;
  Mesh mesh_;
  std::optional<SharedMemory> memory_;
  std::optional<Leader> leader_;
  std::optional<LocalStage> stage_;
  std::unique_ptr<Gate> memory_gate_;
  // It also keeps operations in the order of their numbers.
  mutable Mutex mutex_;
  Network network_ ABSL_GUARDED_BY(mutex_);
  std::once_flag closed_;
};

Group::Group(const Settings& settings, const MeetingAddress& address,
             std::optional<Meeting> meeting, const std::optional<Network>& network)
    : settings_(settings), process_(getpid()) {
  if (settings.size == 1) return;
  if (settings.size + settings.reducers.size() > kFewTargets) RaiseOpenFileLimit();
  Fd listener = Listen({.host = OwnInterface({&address.endpoint, 1}).address});
  const Endpoint own = LocalEndpoint(listener.Get());
  if (settings.rank == 0 && !meeting) meeting = Meeting::OpenAt(address);
  const Directory directory = settings.rank == 0 && meeting
                                  ? HostMeeting(*std::move(meeting), settings, own)
                                  : AttendMeeting(address, settings, own);
  member_ = std::make_unique<Member>(settings, directory, std::move(listener));
  member_->Connect(network);
}

// A forked child has none of the threads, so it can only leave everything as it is.
Group::~Group() {
  if (getpid() != process_) std::ignore = member_.release();
}

std::shared_ptr<Request> Group::Start(const Operands& operands) {
  CheckOperands(operands, settings_.rank, settings_.size);
  if (!member_) {
    if (operands.count > 0)
      std::memmove(operands.output, operands.input, operands.count * SizeOf(operands.type));
    auto request =
        std::make_shared<Request>(Signature{.count = operands.count, .type = operands.type});
    request->Release();
    return request;
  }
  if (getpid() != process_)
    throw Invalid("The group belongs to the process that this one was forked from.");
  return member_->Start(operands);
}

std::string Group::Description() const { return member_ ? member_->Description() : "1 worker"; }

void Group::Close() {
  if (member_ && getpid() == process_) member_->Close();
}

}  // namespace shunter::reduce
