#pragma once

#include <string_view>

#include "api/spec/diagnostic.h"
#include "net/address.h"
#include "proto/config.pb.h"

// The part of the configuration that says where jobs run and who may reach the service.
namespace shunter::spec {

inline constexpr std::string_view kAutoExecutor = "auto";
inline constexpr std::string_view kProcessExecutor = "process";
inline constexpr std::string_view kContainerExecutor = "container";
inline constexpr std::string_view kSlurmExecutor = "slurm";
inline constexpr std::string_view kKubernetesExecutor = "kubernetes";
inline constexpr std::string_view kRayExecutor = "ray";

Status CheckExecutor(std::string_view name);
bool IsCluster(const Config& config);

// "HOST:PORT", or ":PORT" for every address, whose host is "".
StatusOr<Endpoint> ParseListenAddress(std::string_view text);
// By which other machines reach a service that listens there, or "" if that is no address.
std::string TeamUrl(const std::string& listen);
// "HOST", "HOST:PORT" or ":PORT". What is left out is "" or 0.
StatusOr<Endpoint> ParseAdvertisedAddress(std::string_view text);

void CheckEngineSettings(const Config& config, const Site& top);

}  // namespace shunter::spec
