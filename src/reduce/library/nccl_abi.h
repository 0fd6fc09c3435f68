#pragma once

#include <cstddef>
#include <cstdint>

// What NCCL expects of a plugin: version 6 of its network tables, which NCCL 2.13 to 2.32 accept;
// version 8 of CollNet's, which those from 2.20 prefer; and versions 3 and 4 of its tuner's. Later
// versions add nothing for host memory. The order of members and the numbers are NCCL's.
namespace shunter::reduce::nccl {

// NOLINTBEGIN(performance-enum-size): C enumerations are ints.
enum class Result : int {
  kSuccess = 0,
  kSystemError = 2,
  kInternalError = 3,
  kInvalidArgument = 4,
  kInvalidUsage = 5,
  kRemoteError = 6,
};

enum class DataType : int {
  kInt8 = 0,
  kUint8 = 1,
  kInt32 = 2,
  kUint32 = 3,
  kInt64 = 4,
  kUint64 = 5,
  kFloat16 = 6,
  kFloat32 = 7,
  kFloat64 = 8,
  kBfloat16 = 9,
};

enum class Reduction : int { kSum = 0, kProduct = 1, kMax = 2, kMin = 3, kAverage = 4 };
enum class LogLevel : int { kWarning = 2, kInfo = 3 };
// NOLINTEND(performance-enum-size)

inline constexpr size_t kHandleBytes = 128;
inline constexpr int kHostMemory = 1;

using Logger = void (*)(LogLevel, uint64_t topics, const char* file, int line, const char* format,
                        ...);

struct Properties {
  const char* name;
  const char* pci_path;
  uint64_t guid;
  int memory_kinds;
  int megabits_per_second;
  int port;
  float latency;
  int most_connections;
  int most_grouped_receives;
};

struct Net {
  const char* name;
  Result (*init)(Logger);
  Result (*devices)(int* count);
  Result (*get_properties)(int device, Properties*);
  Result (*listen)(int device, void* handle, void** listener);
  Result (*connect)(int device, void* handle, void** sender);
  Result (*accept)(void* listener, void** receiver);
  Result (*register_memory)(void* comm, void* data, int size, int kind, void** memory);
  Result (*register_dma_buffer)(void* comm, void* data, size_t size, int kind, uint64_t offset,
                                int fd, void** memory);
  Result (*deregister_memory)(void* comm, void* memory);
  Result (*send)(void* sender, void* data, int size, int tag, void* memory, void** request);
  Result (*receive)(void* receiver, int count, void** data, int* sizes, int* tags, void** memories,
                    void** request);
  Result (*flush)(void* receiver, int count, void** data, int* sizes, void** memories,
                  void** request);
  Result (*test)(void* request, int* done, int* sizes);
  Result (*close_sender)(void* sender);
  Result (*close_receiver)(void* receiver);
  Result (*close_listener)(void* listener);
};

struct CollNet {
  const char* name;
  Result (*init)(Logger);
  Result (*devices)(int* count);
  Result (*get_properties)(int device, Properties*);
  Result (*listen)(int device, void* handle, void** listener);
  Result (*connect)(void** handles, int size, int rank, void* listener, void** comm);
  Result (*supports)(DataType, Reduction, int* supported);
  Result (*register_memory)(void* comm, void* data, int size, int kind, void** memory);
  Result (*register_dma_buffer)(void* comm, void* data, size_t size, int kind, uint64_t offset,
                                int fd, void** memory);
  Result (*deregister_memory)(void* comm, void* memory);
  Result (*allreduce)(void* comm, void* input, void* output, int count, DataType, Reduction,
                      void* input_memory, void* output_memory, void** request);
  Result (*flush)(void* comm, void* data, int size, void* memory, void** request);
  Result (*test)(void* request, int* done, int* size);
  Result (*close)(void* comm);
  Result (*close_listener)(void* listener);
};

struct Properties8 {
  const char* name;
  const char* pci_path;
  uint64_t guid;
  int memory_kinds;
  int registration_is_global;
  int megabits_per_second;
  int port;
  float latency;
  int most_connections;
  int most_grouped_receives;
  int offload_kind;
  int offload_version;
};

struct Part {
  void* memory;
  void* address;
  uint32_t size;
};

struct CollNet8 {
  const char* name;
  Result (*init)(Logger);
  Result (*devices)(int* count);
  Result (*get_properties)(int device, Properties8*);
  Result (*listen)(int device, void* handle, void** listener);
  Result (*connect)(void** handles, int size, int rank, void* listener, void** comm);
  Result (*supports)(DataType, Reduction, int* supported);
  Result (*register_memory)(void* comm, void* data, size_t size, int kind, void** memory);
  Result (*register_dma_buffer)(void* comm, void* data, size_t size, int kind, uint64_t offset,
                                int fd, void** memory);
  Result (*deregister_memory)(void* comm, void* memory);
  Result (*allreduce)(void* comm, void* input, void* output, int count, DataType, Reduction,
                      void* input_memory, void* output_memory, void** request);
  // Both act on a window of the ranks' blocks laid end to end. `parts` hold the whole window, and
  // `own` only what lies in this rank's block.
  Result (*allgather)(void* comm, void* own, int part_count, Part* parts, size_t block_bytes,
                      size_t window_offset, size_t window_bytes, void* own_memory, void** request);
  Result (*reduce_scatter)(void* comm, int part_count, Part* parts, void* own, size_t block_bytes,
                           size_t window_offset, size_t window_bytes, DataType, Reduction,
                           void* own_memory, void** request);
  Result (*flush)(void* comm, void* data, int size, void* memory, void** request);
  Result (*test)(void* request, int* done, int* size);
  Result (*close)(void* comm);
  Result (*close_listener)(void* listener);
};

// `costs` is a table of algorithms by protocols, in microseconds; -1 marks what cannot run.
// Version 4 has one more argument after `protocols`.
template <typename... More>
struct Tuner {
  const char* name;
  Result (*init)(size_t ranks, size_t nodes, Logger, void** context);
  Result (*choose)(void* context, int collective, size_t bytes, int pipelined, float* costs,
                   int algorithms, int protocols, More..., int* channels);
  Result (*destroy)(void* context);
};

inline constexpr int kAllGather = 2;
inline constexpr int kReduceScatter = 3;
inline constexpr int kAllReduce = 4;

inline constexpr int kRing = 1;
inline constexpr int kCollNetDirect = 2;
inline constexpr int kCollNetChain = 3;

}  // namespace shunter::reduce::nccl

// NOLINTBEGIN(readability-identifier-naming): the names that NCCL looks up.
extern "C" {
extern const shunter::reduce::nccl::Net ncclNetPlugin_v6;
extern const shunter::reduce::nccl::CollNet ncclCollNetPlugin_v6;
extern const shunter::reduce::nccl::CollNet8 ncclCollNetPlugin_v8;
extern const shunter::reduce::nccl::Tuner<> ncclTunerPlugin_v3;
extern const shunter::reduce::nccl::Tuner<int> ncclTunerPlugin_v4;
}
// NOLINTEND(readability-identifier-naming)
