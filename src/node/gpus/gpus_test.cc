#include "base/testing.h"
#include "node/gpus/gpu_check.h"
#include "node/gpus/gpu_variables.h"
#include "node/gpus/nvidia_smi.h"

namespace shunter::node {
namespace {

TEST(NvidiaSmi, SlicesTakeThePlaceOfTheirCard) {
  const std::vector<Gpu> gpus = ParseGpus(
      "0, GPU-aa, NVIDIA A30\nUnable to determine the device handle for GPU1\n2, GPU-cc, T4\n",
      "GPU 0: NVIDIA A30 (UUID: GPU-aa)\n"
      "  MIG 2g.12gb     Device  0: (UUID: MIG-11)\n"
      "  MIG 1g.6gb      Device  1: (UUID: MIG-22)\n"
      "GPU 2: T4 (UUID: GPU-cc)\n");
  EXPECT_THAT(gpus, ElementsAre(Gpu{"0", "GPU-aa", "MIG-11", "NVIDIA A30 MIG 2g.12gb"},
                                Gpu{"0", "GPU-aa", "MIG-22", "NVIDIA A30 MIG 1g.6gb"},
                                Gpu{"2", "GPU-cc", "GPU-cc", "T4"}));
  for (const char* name : {"0", "GPU-a", "MIG-11"}) EXPECT_TRUE(gpus[0].IsNamed(name)) << name;
  for (const char* name : {"", "2", "GPU-c", "MIG-22"}) EXPECT_FALSE(gpus[0].IsNamed(name)) << name;
}

TEST(GpuCheck, SaysWhatIsMissing) {
  const std::string one = "echo 0, GPU-aa, T4";
  const Strings devices = {"dev/nvidiactl", "dev/nvidia3"};
  const Strings whole = {"dev/nvidiactl", "dev/nvidia3", "driver/libcuda.so.1"};
  // NOLINTBEGIN(modernize-*): a table.
  const struct {
    std::string_view name;
    Strings files;
    std::string nvidia_smi;
    std::string_view want;
    int count = 1;
    Strings names;
  } cases[] = {
      {"all is there", whole, one, "OK", 1, {"0", "GPU-aa"}},
      {"no nvidia-smi", whole, "", "OK"},
      {"an nvidia-smi that cannot run", whole, "exit 127", "OK"},
      {"the loader's cache", {"dev/nvidiactl", "dev/nvidia0", "etc/ld.so.cache"}, "", "OK"},
      {"AMD", {"dev/kfd"}, "echo could not communicate with the driver; exit 9", "OK"},
      {"WSL", {"dev/dxg"}, one, "OK"},
      {"nothing", {}, "", "/dev/nvidiactl is missing. Mend it."},
      {"a display beside NVIDIA's",
       {"dev/dri/renderD128", "proc/driver/nvidia/gpus"},
       "",
       "missing"},
      {"no card", {"dev/nvidiactl", "dev/nvidia-uvm"}, "", "no /dev/nvidia0"},
      {"a device that does not open", {"dev/nvidiactl", "dev/nvidia0/x"}, "", "dev/nvidia0"},
      {"no library", devices, one, "not the driver's library libcuda.so.1"},
      {"an upgrade", whole, "echo Driver/library version mismatch; exit 18", "Restart the machine"},
      {"a lost card", whole, "echo No devices were found; exit 6", "No devices were found"},
      {"too few", whole, one, "nvidia-smi lists only 1 of 2 GPUs.", 2},
      {"another card", whole, one, "does not list the GPU 1.", 1, {"1"}},
  };
  // NOLINTEND(modernize-*)
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const TemporaryFolder root;
    for (const std::string& file : c.files) {
      Must(MakeFolders(ParentOf(root / file)));
      Must(WriteFile(root / file, "libcuda.so.1"));
    }
    if (!c.nvidia_smi.empty())
      Must(WriteFile(root / "nvidia-smi", "#!/bin/sh\n" + c.nvidia_smi, 0700));
    EXPECT_THAT(
        Outcome(CheckGpus({.count = c.count,
                           .names = c.names,
                           .environment = {{"PATH", root.Path()}, {"LD_LIBRARY_PATH", "/driver"}},
                           .cure = "Mend it.",
                           .root = root.Path()})),
        HasSubstr(c.want));
  }
}

TEST(GpuVariables, TasksOfOneNodeTakeDifferentGpus) {
  const auto taken = [](const char* task) {
    StringMap variables = {{kGpusOfTaskVariable, "2"},
                           {"SLURM_LOCALID", task},
                           {"CUDA_VISIBLE_DEVICES", "1,2,5,7"},
                           {"ROCR_VISIBLE_DEVICES", "1,2,5,7"}};
    TakeOwnGpus(variables);
    EXPECT_EQ(variables["ROCR_VISIBLE_DEVICES"], "1,2,5,7");
    return variables["CUDA_VISIBLE_DEVICES"];
  };
  EXPECT_EQ(taken("0"), "1,2");
  EXPECT_EQ(taken("1"), "5,7");
  EXPECT_EQ(taken("2"), "1,2,5,7");
}

}  // namespace
}  // namespace shunter::node
