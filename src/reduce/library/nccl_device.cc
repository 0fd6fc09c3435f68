#include "reduce/library/nccl_device.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/mutex.h"
#include "base/process.h"
#include "reduce/client/own_address.h"
#include "reduce/library/nccl_rdma.h"

namespace shunter::reduce::nccl {
namespace {

constexpr uint64_t kInitAndNetTopics = 0x11;
// What NCCL's own socket transport assumes of an interface that does not say.
constexpr int kUnknownSpeed = 10000;
constexpr int kMaxConnections = 65536;

std::atomic<Logger> nccl_logger = nullptr;

// One stream cannot fill a link in Amazon's or Google's cloud, so NCCL knows their cards.
Helpers HelpersFor(std::string_view vendor) {
  const bool is_amazons = vendor == "0x1d0f";
  int64_t usual_threads = is_amazons ? 2 : 0;
  if (vendor == "0x1ae0") usual_threads = 4;
  const size_t threads = std::clamp<int64_t>(
      ParseInt(GetEnv("NCCL_SOCKET_NTHREADS")).value_or(usual_threads), 0, kMaxHelperThreads);
  if (threads == 0) return {};
  const size_t each =
      std::clamp<int64_t>(ParseInt(GetEnv("NCCL_NSOCKS_PERTHREAD")).value_or(is_amazons ? 8 : 1), 1,
                          static_cast<int64_t>(kMaxHelperSockets / threads));
  return {.threads = threads, .sockets = threads * each};
}

struct Device {
  Interface interface = OwnInterface();
  std::string pci_path;
  int speed = 0;
  Helpers helpers;
  // NCCL takes CollNet only with the same plugin's network, and ours is slower than RDMA.
  std::string rdma_instead = ToLower(GetEnv("NCCL_NET")) == kPluginName ? "" : RdmaDeviceOfNccl();

  Device() {
    const std::string folder = "/sys/class/net/" + interface.name;
    std::error_code virtual_interface;
    pci_path = std::filesystem::canonical(folder + "/device", virtual_interface);
    std::ifstream(folder + "/speed") >> speed;
    if (speed <= 0) speed = kUnknownSpeed;
    std::string vendor;
    std::ifstream(folder + "/device/vendor") >> vendor;
    helpers = HelpersFor(vendor);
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

void Record(std::string_view finding, std::string_view detail) {
  static Mutex mutex;
  static auto& recorded = *new std::set<std::string_view>();
  const std::string file = GetEnv(finding::kFileVariable);
  const MutexLock lock(mutex);
  if (file.empty() || !recorded.insert(finding).second) return;
  std::ofstream(file, std::ios::app) << Format("{} {}\n", finding, ReplaceAll(detail, "\n", " "));
}

Result Init(Logger logger) {
  nccl_logger = logger;
  return GuardedStart([] {
    Record(finding::kOpened);
    const Device& own = TheDevice();
    if (!own.rdma_instead.empty()) {
      Record(finding::kRdma, own.rdma_instead);
      return Log(LogLevel::kInfo,
                 Format("Leaving all traffic to NCCL's own transport over {}, without the "
                        "reducers. NCCL_NET=shunter uses them and TCP instead.",
                        own.rdma_instead));
    }
    if (ParseInt(GetEnv("NCCL_COLLNET_ENABLE")) != 1) Record(finding::kCollNetOff);
    Log(LogLevel::kInfo,
        Format("Using {} at {}, with {} and {} for each connection.", own.interface.name,
               own.interface.address, Counted(static_cast<int64_t>(own.helpers.threads), "thread"),
               Counted(static_cast<int64_t>(1 + own.helpers.sockets), "socket")));
  });
}

Result Devices(int* count) {
  return Guarded([&] { *count = TheDevice().rdma_instead.empty() ? 1 : 0; });
}

template <typename AnyProperties>
Result GetProperties(int device, AnyProperties* properties) {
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

template Result GetProperties(int, Properties*);
template Result GetProperties(int, Properties8*);

Helpers HelpersOfAConnection() { return TheDevice().helpers; }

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
