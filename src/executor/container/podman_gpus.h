#pragma once

#include <string>

#include "executor/container/container_tool.h"

// podman gives a container GPUs by the names in a CDI file, which not every version can read.
namespace shunter::executor {

// `gpu` is an index or a UUID.
std::string CdiNameOf(const std::string& gpu);

// Whether podman's error says that it does not know such a name.
bool LacksCdiDevice(std::string_view complaint);
// What to do about that.
std::string CdiCure();

// Asks podman to start an empty container with the GPU. True unless it does not know the name.
bool PodmanKnowsGpu(const ContainerTool& podman, const std::string& gpu);

}  // namespace shunter::executor
