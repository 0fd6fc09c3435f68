#include "api/spec/vertex_images.h"

#include <gtest/gtest.h>

#include "base/clock.h"

namespace shunter::spec {
namespace {

bool IsWithdrawnImage(const std::string& image) {
  const std::optional<PrebuiltImage> parts = PrebuiltImage::Parse(image);
  return parts && parts->IsWithdrawn();
}

TEST(VertexImages, GoogleStillServesTheDefaults) {
  EXPECT_LT(NowNanos(), ParseTimestamp(kDefaultImagesEnd).value_or(0))
      << "Choose images that Google serves today in vertex_images.cc, and update docs/vertex.md.";
  vertex::MachineSpec machine;
  for (const int gpus : {0, 1}) {
    machine.set_accelerator_count(gpus);
    const std::string image = DefaultImageFor(machine, "us-east1").value_or("");
    EXPECT_TRUE(PrebuiltImage::Parse(image).has_value()) << image;
    EXPECT_FALSE(IsWithdrawnImage(image)) << image;
  }
}

TEST(VertexImages, OnlyVersionsThatAreKnownToHaveEndedAreWithdrawn) {
  const std::string repository = "asia-docker.pkg.dev/vertex-ai/training/";
  for (const char* name : {"tf-cpu.2-9", "tf-tpu.2-15.cp310", "pytorch-xla.2-4.py310",
                           "scikit-learn-cpu.0-23", "ray-gpu.2-9.py310"})
    EXPECT_TRUE(IsWithdrawnImage(repository + name + ":latest")) << name;
  for (const char* name : {"tf-cpu.2-18.py312", "pytorch-gpu.2-10", "jax-gpu.0-4"})
    EXPECT_FALSE(IsWithdrawnImage(repository + name + ":latest")) << name;
  EXPECT_FALSE(IsWithdrawnImage("example.org/training/tf-cpu.2-9:latest"));
}

}  // namespace
}  // namespace shunter::spec
