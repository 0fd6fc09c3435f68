#pragma once

#include <exception>
#include <string>

#include "reduce/client/meeting.h"
#include "reduce/error.h"
#include "reduce/library/nccl_abi.h"
#include "reduce/library/nccl_findings.h"

// What the plugin's tables share: one device, its handles, and the log.
namespace shunter::reduce::nccl {

inline constexpr const char* kPluginName = "shunter";

void Log(LogLevel level, const std::string& text);
// Adds to the job's findings, if this process runs in one. Each kind is added once.
void Record(std::string_view finding, std::string_view detail = "");

// Gives what `function` throws to NCCL's log, and turns it into a result.
template <typename Function>
Result Guarded(const Function& function) noexcept {
  try {
    function();
    return Result::kSuccess;
  } catch (const Error& error) {
    Log(LogLevel::kWarning, error.what());
    return error.IsInvalid() ? Result::kInvalidUsage : Result::kRemoteError;
  } catch (const std::exception& error) {
    Log(LogLevel::kWarning, error.what());
    return Result::kInternalError;
  }
}

// NCCL goes on without the reducers if this fails, so the job is told the reason too.
template <typename Function>
Result GuardedStart(const Function& function) noexcept {
  return Guarded([&] {
    try {
      function();
    } catch (const Error& error) {
      Record(finding::kCannotStart, error.what());
      throw;
    }
  });
}

Result Init(Logger logger);
// None where NCCL has RDMA, which it then uses instead of the plugin.
Result Devices(int* count);
template <typename AnyProperties>
Result GetProperties(int device, AnyProperties* properties);

// NCCL's limits for its own sockets.
inline constexpr size_t kMaxHelperThreads = 16;
inline constexpr size_t kMaxHelperSockets = 64;

struct Helpers {
  size_t threads = 0;
  size_t sockets = 0;
};
Helpers HelpersOfAConnection();

// Host memory needs no registering, and NCCL is told to pass no other.
template <typename Size>
Result RegisterMemory(void*, void* data, Size, int kind, void** memory) {
  *memory = data;
  return kind == kHostMemory ? Result::kSuccess : Result::kInternalError;
}
Result DeregisterMemory(void* comm, void* memory);

template <typename T>
Result Close(void* object) {
  delete static_cast<T*>(object);
  return Result::kSuccess;
}

// Listens on the device, and writes the address into NCCL's handle.
Meeting OpenHandle(void* handle);
MeetingAddress AddressIn(const void* handle);

}  // namespace shunter::reduce::nccl
