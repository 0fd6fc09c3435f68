#include "api/spec/stock_images.h"

#include "base/testing.h"

namespace shunter::spec {
namespace {

TEST(StockImageTest, KnowsOfficialImagesAndTheirPython) {
  const StringMap cases = {
      {"python:3.11", "python 3.11"},
      {"python:3.9.18-slim-bookworm", "python 3.9"},
      {"docker.io/library/python:3.13-alpine3.20", "python 3.13"},
      {"public.ecr.aws/docker/library/python:3.12", "python 3.12"},
      {"registry.access.redhat.com/ubi9/python-311:latest", "python 3.11"},
      {"python", "python "},
      {"python:alpine3.9", "python "},
      {"library/bash", "shell"},
      {"ubuntu:24.04", "shell"},
      {"python:2.7", "none"},
      {"bitnami/python:3.11", "none"},
      {"gcr.io/mine/alpine", "none"},
      {"node:22", "none"},
  };
  for (const auto& [image, want] : cases) {
    std::string got = "none";
    if (const auto stock = StockImage::Parse(image))
      got = stock->has_python ? "python " + stock->python_version : "shell";
    EXPECT_EQ(got, want) << image;
  }
}

TEST(StockImageTest, OnlyATaskThatLeavesTheSystemAloneHasAStandIn) {
  const auto has_stand_in = [](const char* script, bool is_task = true) {
    vertex::WorkerPoolSpec pool;
    pool.mutable_container_spec()->set_image_uri("ubuntu");
    pool.mutable_container_spec()->add_command(script);
    if (is_task) SetVariable(pool, kRunLabelsVariable, "{}");
    return StockImageOf(pool).has_value();
  };
  EXPECT_TRUE(has_stand_in("echo adapt install"));
  EXPECT_TRUE(has_stand_in("python3 -m ensurepip --user || apt-get install python3-pip"));
  EXPECT_FALSE(has_stand_in("echo", /*is_task=*/false));
  EXPECT_FALSE(has_stand_in("apt-get -y install jq"));
  EXPECT_FALSE(has_stand_in("apk --no-cache add jq"));
  EXPECT_FALSE(has_stand_in("subprocess.run(['apt', 'install', 'jq'])"));
}

}  // namespace
}  // namespace shunter::spec
