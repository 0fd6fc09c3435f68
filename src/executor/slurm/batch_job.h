#pragma once

#include <optional>
#include <string>

#include "executor/slurm/allocation.h"
#include "executor/slurm/image_files.h"
#include "node/remote/launch.h"

// The text of one `sbatch`.
namespace shunter::executor {

// How images run on the nodes.
struct SlurmImages {
  // "apptainer", "singularity", or "" for pyxis.
  std::string program;
  // For each image of the spec.
  std::map<std::string, ImageFile> files;
};

// For nodes that share no folder with the service.
struct RemoteNodes {
  // A folder on each node's own disk.
  std::string scratch;
  node::RemoteLaunch launch;
};

std::string SlurmJobName(const node::AttemptSpec& spec);
// The batch script makes this as it exits.
std::string DoneMarkOf(const node::AttemptSpec& spec);

// All but the script. `site_options` go to each component, and prevail over shunter's own.
Strings SbatchCommand(const node::AttemptSpec& spec, const Allocation& allocation,
                      const Strings& site_options,
                      const std::optional<RemoteNodes>& remote = std::nullopt);
std::string BatchScript(const node::AttemptSpec& spec, const Allocation& allocation,
                        const SlurmImages& images,
                        const std::optional<RemoteNodes>& remote = std::nullopt);

}  // namespace shunter::executor
