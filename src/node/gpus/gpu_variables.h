#pragma once

#include <string>

#include "base/text.h"

// The variables of a replica that has GPUs.
namespace shunter::node {

inline constexpr const char* kVisibleGpusVariable = "CUDA_VISIBLE_DEVICES";

// Set for Slurm's tasks that share a node. Each is shown the GPUs of them all, and takes this many.
inline constexpr const char* kGpusOfTaskVariable = "SHUNTER_GPUS_OF_TASK";

// On Vertex a replica numbers its own GPUs from 0, so that is what a user's choice refers to.
std::string ChosenGpus(const Strings& own, const std::string& choice);

// Narrows the list of visible GPUs to the task's own, by its SLURM_LOCALID.
void TakeOwnGpus(StringMap& variables);

// GKE and Apptainer mount the driver in folders that are searched only if a variable names them.
// A plain image does not name GKE's, and a job's own LD_LIBRARY_PATH replaces either.
void AddDriverFolders(StringMap& variables);

}  // namespace shunter::node
