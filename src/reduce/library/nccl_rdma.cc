// It asks libibverbs, as NCCL does. /sys is not enough: a container sees its host's devices there,
// even with no library or no right to open them.

#include "reduce/library/nccl_rdma.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <span>

#include "base/process.h"

namespace shunter::reduce::nccl {
namespace {

// The two fields of `ibv_port_attr` that matter here, and room for the rest.
struct PortAttributes {
  int state = 0;
  std::array<uint8_t, 42> between{};
  uint8_t link_layer = 0;
  std::array<uint8_t, 81> after{};

  // NCCL's own transport cannot use other kinds of link, such as Amazon's EFA.
  bool SuitsNccl() const {
    constexpr int kActive = 4;
    constexpr uint8_t kInfiniBand = 1;
    constexpr uint8_t kEthernet = 2;
    return state == kActive && (link_layer == kInfiniBand || link_layer == kEthernet);
  }
};

template <typename Function>
Function* VerbIn(void* verbs, const char* name) {
  return reinterpret_cast<Function*>(dlsym(verbs, name));
}

bool HasPortForNccl(void* verbs, void* device) {
  void* context = VerbIn<void*(void*)>(verbs, "ibv_open_device")(device);
  if (context == nullptr) return false;
  const auto query = VerbIn<int(void*, uint8_t, PortAttributes*)>(verbs, "ibv_query_port");
  bool found = false;
  PortAttributes attributes;
  for (uint8_t port = 1; !found && port != 0 && query(context, port, &attributes) == 0; ++port)
    found = attributes.SuitsNccl();
  VerbIn<int(void*)>(verbs, "ibv_close_device")(context);
  return found;
}

}  // namespace

std::string RdmaDeviceOfNccl() {
  if (ParseInt(GetEnv("NCCL_IB_DISABLE")).value_or(0) != 0) return "";
  // It stays loaded, since it has loaded its drivers in turn.
  void* verbs = dlopen("libibverbs.so.1", RTLD_NOW);
  if (verbs == nullptr) return "";
  // NCCL calls this first too, and it fails once memory has been registered.
  VerbIn<int()>(verbs, "ibv_fork_init")();
  int count = 0;
  void** devices = VerbIn<void**(int*)>(verbs, "ibv_get_device_list")(&count);
  if (devices == nullptr) return "";
  std::string name;
  for (void* device : std::span(devices, count)) {
    if (name.empty() && HasPortForNccl(verbs, device))
      name = VerbIn<const char*(void*)>(verbs, "ibv_get_device_name")(device);
  }
  VerbIn<void(void**)>(verbs, "ibv_free_device_list")(devices);
  return name;
}

}  // namespace shunter::reduce::nccl
