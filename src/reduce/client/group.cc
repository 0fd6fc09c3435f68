#include "reduce/client/group.h"

#include <unistd.h>

#include <cstring>

#include "base/process.h"
#include "reduce/client/own_address.h"
#include "reduce/error.h"

namespace shunter::reduce {
namespace {

constexpr uint64_t kMaxElements = uint64_t{1} << 48U;
// A large group needs more descriptors than the usual limit of 1024 leaves.
constexpr size_t kFewTargets = 32;

void Check(const Operands& operands) {
  if (operands.count > kMaxElements)
    throw Invalid("The count is {}; the limit is {}.", operands.count, kMaxElements);
  if (operands.count == 0) return;
  if (operands.input == nullptr || operands.output == nullptr)
    throw Invalid("A buffer is null, and the count is {}.", operands.count);
  const auto input = reinterpret_cast<uintptr_t>(operands.input);
  const auto output = reinterpret_cast<uintptr_t>(operands.output);
  const uint64_t apart = input < output ? output - input : input - output;
  if (apart != 0 && apart < operands.count * SizeOf(operands.type))
    throw Invalid("The input and the output overlap. Use one buffer, or two that lie apart.");
}

}  // namespace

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
  mesh_ = std::make_unique<Mesh>(settings, directory, std::move(listener));
  try {
    Connect(network);
  } catch (const Error& error) {
    // The others learn why; or, if one of them failed first, this rank does.
    mesh_->Fail(error.what());
    mesh_->Operations().ThrowIfFailed();
    throw;
  }
}

// A forked child has none of the threads, so it can only leave everything as it is.
Group::~Group() {
  if (getpid() != process_) std::ignore = mesh_.release();
}

void Group::Connect(const std::optional<Network>& known) {
  mesh_->ConnectMonitor();
  const Network network = known ? *known : Survey(*mesh_);
  plan_ = PlanFor(network, *mesh_);
  description_ = Describe(network, settings_);
  // Nobody returns, and perhaps leaves, while another is still connecting.
  mesh_->Start(plan_, {}, Type::kFloat32)->Wait();
  mesh_->Operations().StartCounting();
}

std::shared_ptr<Request> Group::Allreduce(const Operands& operands) {
  Check(operands);
  if (!mesh_) {
    if (operands.count > 0)
      std::memmove(operands.output, operands.input, operands.count * SizeOf(operands.type));
    return std::make_shared<Request>(Signature{.count = operands.count, .type = operands.type}, 0);
  }
  if (getpid() != process_)
    throw Invalid("The group belongs to the process that this one was forked from.");
  const bool narrow = settings_.narrow_wire && operands.type == Type::kFloat32 &&
                      (operands.op == Operator::kSum || operands.op == Operator::kAverage);
  return mesh_->Start(plan_, operands, narrow ? Type::kBfloat16 : operands.type);
}

void Group::Close() {
  if (mesh_ && getpid() == process_) mesh_->Close();
}

}  // namespace shunter::reduce
