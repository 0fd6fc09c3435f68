#include "reduce/library/nccl_device.h"

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "reduce/client/own_address.h"

namespace shunter::reduce::nccl {
namespace {

constexpr uint64_t kInitAndNetTopics = 0x11;
// What NCCL's own socket transport assumes of an interface that does not say.
constexpr int kUnknownSpeed = 10000;
constexpr int kMaxConnections = 65536;

std::atomic<Logger> nccl_logger = nullptr;

struct Device {
  Interface interface = OwnInterface();
  std::string pci_path;
  int speed = 0;

  Device() {
    const std::string folder = "/sys/class/net/" + interface.name;
    std::error_code virtual_interface;
    pci_path = std::filesystem::canonical(folder + "/device", virtual_interface);
    std::ifstream(folder + "/speed") >> speed;
    if (speed <= 0) speed = kUnknownSpeed;
  }
};

// NCCL keeps pointers to its strings.
const Device& TheDevice() {
  static const auto& device = *new Device();  // NOLINT(readability-identifier-naming)
  return device;
}

}  // namespace

void Log(LogLevel level, const std::string& text) {
  if (const Logger logger = nccl_logger)
    logger(level, kInitAndNetTopics, kPluginName, 0, "NET/shunter: %s", text.c_str());
}

Result Init(Logger logger) {
  nccl_logger = logger;
  return Guarded([] {
    const Interface& interface = TheDevice().interface;
    Log(LogLevel::kInfo, Format("Using {} at {}.", interface.name, interface.address));
  });
}

Result Devices(int* count) {
  *count = 1;
  return Result::kSuccess;
}

Result GetProperties(int device, Properties* properties) {
  if (device != 0) return Result::kInvalidArgument;
  return Guarded([&] {
    const Device& own = TheDevice();
    *properties = {.name = own.interface.name.c_str(),
                   .pci_path = own.pci_path.empty() ? nullptr : own.pci_path.c_str(),
                   .memory_kinds = kHostMemory,
                   .megabits_per_second = own.speed,
                   .most_connections = kMaxConnections,
                   .most_grouped_receives = 1};
  });
}

Result RegisterMemory(void*, void* data, int, int kind, void** memory) {
  *memory = data;
  return kind == kHostMemory ? Result::kSuccess : Result::kInternalError;
}

Result DeregisterMemory(void*, void*) { return Result::kSuccess; }

Meeting OpenHandle(void* handle) {
  Meeting meeting = Meeting::Open(TheDevice().interface.address);
  const std::string address = meeting.address.Text();
  std::memset(handle, 0, kHandleBytes);
  address.copy(static_cast<char*>(handle), kHandleBytes - 1);
  return meeting;
}

MeetingAddress AddressIn(const void* handle) {
  const auto* text = static_cast<const char*>(handle);
  return MeetingAddress::Parse({text, strnlen(text, kHandleBytes)});
}

}  // namespace shunter::reduce::nccl
