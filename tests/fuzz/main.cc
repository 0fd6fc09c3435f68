// shunter-fuzz: libFuzzer on the target that SHUNTER_FUZZ_TARGET names. tools/fuzz.sh runs it.

#include <algorithm>
#include <csignal>
#include <cstdint>

#include "base/process.h"
#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using shunter::fuzz::Target;
  static const Target kTarget = [] {
    std::signal(SIGPIPE, SIG_IGN);
    const auto all = shunter::fuzz::Targets();
    const auto found =
        std::ranges::find(all, shunter::GetEnv("SHUNTER_FUZZ_TARGET"), &Target::name);
    shunter::fuzz::Require(found != all.end(), "SHUNTER_FUZZ_TARGET names a target");
    return *found;
  }();
  kTarget.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
