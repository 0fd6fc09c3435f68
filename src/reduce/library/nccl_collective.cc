// NCCL's CollNet: it reduces within a machine, and hands the result to a Group.

#include <memory>
#include <optional>

#include "reduce/client/group.h"
#include "reduce/library/nccl_device.h"

namespace shunter::reduce::nccl {
namespace {

using Pending = std::shared_ptr<const Request>;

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
  return Guarded([&] {
    // Taken in any case: after a failure NCCL does not close the listener.
    Meeting own = std::move(*static_cast<Meeting*>(listener));
    auto group =
        std::make_unique<Group>(ReadSettings({.rank = rank, .size = size}), AddressIn(handles[0]),
                                rank == 0 ? std::optional(std::move(own)) : std::nullopt);
    Log(LogLevel::kInfo, ReplaceAll(group->Description(), "\n", "; "));
    *comm = group.release();
  });
}

Result Supports(DataType type, Reduction reduction, int* supported) {
  *supported = OperandsFor(type, reduction) ? 1 : 0;
  return Result::kSuccess;
}

Result Allreduce(void* comm, void* input, void* output, int count, DataType type,
                 Reduction reduction, void*, void*, void** request) {
  *request = nullptr;
  std::optional<Operands> operands = OperandsFor(type, reduction);
  if (!operands || count < 0) return Result::kInvalidArgument;
  operands->input = input;
  operands->output = output;
  operands->count = count;
  return Guarded([&] { *request = new Pending(static_cast<Group*>(comm)->Allreduce(*operands)); });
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
    if (!(*pending)->Wait(0)) return;
    const Signature& asked = (*pending)->Asked();
    if (size != nullptr) *size = static_cast<int>(asked.count * SizeOf(asked.type));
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
