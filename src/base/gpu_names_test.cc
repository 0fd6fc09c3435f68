#include "base/gpu_names.h"

#include "base/testing.h"

namespace shunter {
namespace {

TEST(GpuNames, ACardIsFoundInTheNamesThatSitesGiveIt) {
  for (const char* model : {"NVIDIA GeForce RTX 4090", "NVIDIA-GeForce-RTX-4090", "rtx_4090",
                            "rtx4090", "nvidia_geforce_rtx_4090_d"}) {
    for (const char* typed : {"rtx4090", "RTX-4090", "4090", "GeForce RTX 4090"})
      EXPECT_TRUE(NamesCard(model, CardName(typed))) << model << " " << typed;
  }
  EXPECT_FALSE(NamesCard("NVIDIA A100-SXM4-40GB", "a10"));
  EXPECT_FALSE(NamesCard("NVIDIA GeForce RTX 3090", "rtx4090"));
  EXPECT_FALSE(NamesCard("NVIDIA GeForce RTX 3090", "rtx3090ti"));
}

}  // namespace
}  // namespace shunter
