#pragma once

#include <string>

#include "api/spec/diagnostic.h"
#include "api/spec/job_shape.h"
#include "proto/ml_engine.pb.h"

// ML Engine's machines and runtimes, as the nearest that Vertex has.
namespace shunter::spec {

// `type` is a legacy name or one of Compute Engine's, and `site` is where it was given.
vertex::MachineSpec LegacyMachine(const std::string& type,
                                  const ml::ReplicaConfig::AcceleratorConfig& accelerator,
                                  const Site& site);

// The prebuilt image for a `runtimeVersion`, which may be empty.
std::string RuntimeImage(const std::string& version, const vertex::MachineSpec& machine);
bool IsRuntimeAtLeast(const std::string& version, int64_t major, int64_t minor);

}  // namespace shunter::spec
