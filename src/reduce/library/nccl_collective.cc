// NCCL's CollNet: it reduces within a machine, and hands the result to a Group.

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "reduce/client/group.h"
#include "reduce/library/nccl_device.h"

namespace shunter::reduce::nccl {
namespace {

using Bytes = std::span<std::byte>;

struct Pending {
  std::shared_ptr<const Request> request;
  size_t bytes = 0;
  // An all-gather or a reduce-scatter is an all-reduce of this copy of its window. The targets are
  // then filled in turn, from `first_wanted` on.
  std::vector<std::byte> window;
  size_t first_wanted = 0;
  std::vector<Bytes> targets;
};

std::optional<Operands> OperandsFor(DataType type, Reduction reduction) {
  static constexpr std::array kOperatorOf = {Operator::kSum, Operator::kProduct, Operator::kMax,
                                             Operator::kMin, Operator::kAverage};
  static constexpr std::array kTypeOf = {
      Type::kInt8,  Type::kUint8,   Type::kInt32,   Type::kInt32,   Type::kInt64,
      Type::kInt64, Type::kFloat16, Type::kFloat32, Type::kFloat64, Type::kBfloat16};
  const auto op_index = static_cast<size_t>(reduction);
  const auto type_index = static_cast<size_t>(type);
  if (op_index >= kOperatorOf.size() || type_index >= kTypeOf.size()) return std::nullopt;
  // Sums and products of unsigned numbers have the bits of those of signed ones.
  const bool is_unsigned = type == DataType::kUint32 || type == DataType::kUint64;
  if (is_unsigned && reduction != Reduction::kSum && reduction != Reduction::kProduct)
    return std::nullopt;
  return Operands{.type = kTypeOf.at(type_index), .op = kOperatorOf.at(op_index)};
}

Result CollectiveListen(int, void* handle, void** listener) {
  return Guarded([&] { *listener = new Meeting(OpenHandle(handle)); });
}

Result CollectiveConnect(void** handles, int size, int rank, void* listener, void** comm) {
  *comm = nullptr;
  return GuardedStart([&] {
    // Taken in any case: after a failure NCCL does not close the listener.
    Meeting own = std::move(*static_cast<Meeting*>(listener));
    Settings settings = ReadSettings({.rank = rank, .size = size});
    // NCCL has already summed within what it takes for a machine.
    settings.host_id = std::to_string(rank);
    auto group = std::make_unique<Group>(settings, AddressIn(handles[0]),
                                         rank == 0 ? std::optional(std::move(own)) : std::nullopt);
    Log(LogLevel::kInfo, ReplaceAll(group->Description(), "\n", "; "));
    Record(finding::kJoined);
    *comm = group.release();
  });
}

Result Supports(DataType type, Reduction reduction, int* supported) {
  *supported = OperandsFor(type, reduction) ? 1 : 0;
  return Result::kSuccess;
}

Pending* Start(void* comm, const Operands& operands, Pending pending) {
  pending.bytes = operands.count * SizeOf(operands.type);
  pending.request = static_cast<Group*>(comm)->Start(operands);
  return new Pending(std::move(pending));
}

Pending* StartOnWindow(void* comm, Operands operands, Pending pending) {
  operands.input = operands.output = pending.window.data();
  operands.count = pending.window.size() / SizeOf(operands.type);
  return Start(comm, operands, std::move(pending));
}

std::vector<Bytes> BytesOfParts(int count, const Part* parts, size_t window_bytes) {
  std::vector<Bytes> all;
  size_t total = 0;
  for (const Part& part : std::span(parts, std::max(count, 0))) {
    all.emplace_back(static_cast<std::byte*>(part.address), part.size);
    total += part.size;
  }
  if (total != window_bytes)
    throw Invalid("A window of {} bytes has parts of {} in all.", window_bytes, total);
  return all;
}

// Where this rank's block lies in a window, which it may not touch at all.
struct OwnRange {
  size_t start = 0;
  size_t size = 0;

  OwnRange(void* comm, size_t block_bytes, size_t window_offset, size_t window_bytes) {
    const size_t rank = static_cast<Group*>(comm)->Setup().rank;
    const auto in_window = [&](size_t offset) {
      return std::clamp(offset, window_offset, window_offset + window_bytes) - window_offset;
    };
    start = in_window(rank * block_bytes);
    size = in_window((rank + 1) * block_bytes) - start;
  }
};

Result Allreduce(void* comm, void* input, void* output, int count, DataType type,
                 Reduction reduction, void*, void*, void** request) {
  *request = nullptr;
  std::optional<Operands> operands = OperandsFor(type, reduction);
  if (!operands || count < 0) return Result::kInvalidArgument;
  operands->input = input;
  operands->output = output;
  operands->count = count;
  return Guarded([&] { *request = Start(comm, *operands, {}); });
}

// NCCL takes the blocks one after another, so most windows have one owner. The others add zeros to
// its bytes, and no link carries them twice, as the owner's would if it sent them to each rank.
Result Allgather(void* comm, void* own, int part_count, Part* parts, size_t block_bytes,
                 size_t window_offset, size_t window_bytes, void*, void** request) {
  *request = nullptr;
  return Guarded([&] {
    Pending pending{.targets = BytesOfParts(part_count, parts, window_bytes)};
    pending.window.resize(window_bytes);
    const OwnRange range(comm, block_bytes, window_offset, window_bytes);
    std::copy_n(static_cast<std::byte*>(own), range.size, pending.window.data() + range.start);
    *request =
        StartOnWindow(comm, {.type = Type::kUint8, .op = Operator::kSum}, std::move(pending));
  });
}

Result ReduceScatter(void* comm, int part_count, Part* parts, void* own, size_t block_bytes,
                     size_t window_offset, size_t window_bytes, DataType type, Reduction reduction,
                     void*, void** request) {
  *request = nullptr;
  const std::optional<Operands> operands = OperandsFor(type, reduction);
  if (!operands || window_bytes % SizeOf(operands->type) != 0) return Result::kInvalidArgument;
  return Guarded([&] {
    const OwnRange range(comm, block_bytes, window_offset, window_bytes);
    Pending pending{.first_wanted = range.start,
                    .targets = {Bytes(static_cast<std::byte*>(own), range.size)}};
    for (const Bytes part : BytesOfParts(part_count, parts, window_bytes))
      pending.window.insert(pending.window.end(), part.begin(), part.end());
    *request = StartOnWindow(comm, *operands, std::move(pending));
  });
}

Result CollectiveFlush(void*, void*, int, void*, void** request) {
  *request = nullptr;
  return Result::kSuccess;
}

// A request that failed stays, since NCCL may ask again.
Result CollectiveTest(void* request, int* done, int* size) {
  *done = 0;
  return Guarded([&] {
    const auto* pending = static_cast<Pending*>(request);
    if (!pending->request->Wait(0)) return;
    const std::byte* result = pending->window.data() + pending->first_wanted;
    for (const Bytes target : pending->targets) {
      std::copy_n(result, target.size(), target.data());
      result += target.size();
    }
    if (size != nullptr) *size = static_cast<int>(pending->bytes);
    *done = 1;
    delete pending;
  });
}

}  // namespace
}  // namespace shunter::reduce::nccl

namespace nccl = shunter::reduce::nccl;

const nccl::CollNet ncclCollNetPlugin_v6 = {
    .name = nccl::kPluginName,
    .init = nccl::Init,
    .devices = nccl::Devices,
    .get_properties = nccl::GetProperties,
    .listen = nccl::CollectiveListen,
    .connect = nccl::CollectiveConnect,
    .supports = nccl::Supports,
    .register_memory = nccl::RegisterMemory,
    .register_dma_buffer = nullptr,
    .deregister_memory = nccl::DeregisterMemory,
    .allreduce = nccl::Allreduce,
    .flush = nccl::CollectiveFlush,
    .test = nccl::CollectiveTest,
    .close = nccl::Close<shunter::reduce::Group>,
    .close_listener = nccl::Close<shunter::reduce::Meeting>};

const nccl::CollNet8 ncclCollNetPlugin_v8 = {
    .name = nccl::kPluginName,
    .init = nccl::Init,
    .devices = nccl::Devices,
    .get_properties = nccl::GetProperties,
    .listen = nccl::CollectiveListen,
    .connect = nccl::CollectiveConnect,
    .supports = nccl::Supports,
    .register_memory = nccl::RegisterMemory,
    .register_dma_buffer = nullptr,
    .deregister_memory = nccl::DeregisterMemory,
    .allreduce = nccl::Allreduce,
    .allgather = nccl::Allgather,
    .reduce_scatter = nccl::ReduceScatter,
    .flush = nccl::CollectiveFlush,
    .test = nccl::CollectiveTest,
    .close = nccl::Close<shunter::reduce::Group>,
    .close_listener = nccl::Close<shunter::reduce::Meeting>};
