#include "executor/engine/gpu_types.h"

#include "base/testing.h"

namespace shunter::executor {
namespace {

TEST(GpuTypes, AModelIsNotItsSliceNorItsSmallerKind) {
  // NOLINTBEGIN(modernize-*): a table.
  const struct {
    const char* accelerator;
    Strings are;
    Strings are_not;
  } cases[] = {
      {"NVIDIA_A100_80GB",
       {"a100_80gb", "a100-80", "a100_80g", "a10080gb", "NVIDIA-A100-SXM4-80GB", "nvidia-a100-80gb",
        "nvidia_a100_80gb_pcie", "a100"},
       {"a100_40gb", "a100-40", "NVIDIA-A100-PCIE-40GB", "nvidia-tesla-a100", "a100_7g.80gb",
        "NVIDIA-A100-SXM4-80GB-MIG-1g.10gb", "a100_mig", "a10", "a1000"}},
      {"NVIDIA_TESLA_A100", {"a100", "nvidia-tesla-a100", "a100_80gb"}, {"a100_3g.40gb", "a10"}},
      {"NVIDIA_H100_80GB",
       {"h100", "NVIDIA-H100-80GB-HBM3", "NVIDIA-H100-NVL", "nvidia-h100-mega-80gb"},
       {"nvidia_h100_80gb_hbm3_3g.40gb", "gh100", "h200"}},
      {"NVIDIA_H100_MEGA_80GB", {"h100", "nvidia-h100-mega-80gb"}, {"h200"}},
      {"NVIDIA_H200_141GB", {"h200", "nvidia-h200-141gb"}, {"gh200"}},
      {"NVIDIA_RTX_PRO_6000",
       {"nvidia-rtx-pro-6000", "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition"},
       {"rtx_3090", "NVIDIA-RTX-6000-Ada-Generation", "rtx_pro_4000"}},
      {"NVIDIA_TESLA_V100", {"v100", "Tesla-V100-SXM2-32GB"}, {"p100"}},
      {"NVIDIA_L4", {"l4", "NVIDIA-L4"}, {"l40", "l40s"}},
      {"a30", {"a30", "NVIDIA-A30"}, {"a30_1g.6gb"}},
      {"GPU", {}, {"t4", "gpu"}},
  };
  // NOLINTEND(modernize-*)
  for (const auto& c : cases) {
    const node::Resources wanted{.accelerator = c.accelerator};
    for (const std::string& type : c.are)
      EXPECT_TRUE(NamesAccelerator(type, wanted)) << c.accelerator << " " << type;
    for (const std::string& type : c.are_not)
      EXPECT_FALSE(NamesAccelerator(type, wanted)) << c.accelerator << " " << type;
  }
}

TEST(GpuTypes, TheVeryModelComesFirstAndSlicesLast) {
  const std::set<std::string> site = {"a100", "a100_1g.10gb", "a100_40gb", "a100_80gb", "t4"};
  EXPECT_THAT(GpuTypesToTry(site, {.accelerator = "NVIDIA_A100_80GB"}),
              ElementsAre("a100_80gb", "a100", "a100_40gb", "t4", ""));
  EXPECT_THAT(GpuTypesToTry(site, {.accelerator = "NVIDIA_TESLA_A100"}),
              ElementsAre("a100_40gb", "a100", "a100_80gb", "t4", ""));
  EXPECT_THAT(GpuTypesToTry({"t4", "v100"}, {.accelerator = "NVIDIA_L4"}), ElementsAre(""));
  EXPECT_THAT(GpuTypesToTry(site, {.accelerator = "rtx4090"}), IsEmpty());
  EXPECT_THAT(GpuTypesToTry({}, {.accelerator = "rtx4090"}), ElementsAre(""));
}

}  // namespace
}  // namespace shunter::executor
