#pragma once

#include <string>

namespace shunter::reduce::nccl {

// The InfiniBand or RoCE device that NCCL would use if it had no plugin; "" if there is none.
std::string RdmaDeviceOfNccl();

}  // namespace shunter::reduce::nccl
