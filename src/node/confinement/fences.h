#pragma once

#include "base/fence.h"
#include "base/state_folder.h"
#include "node/attempt_spec.h"

// The folders that jobs write to, and that a process outside their sandboxes uses too.
namespace shunter::node {

// For the service.
inline void FenceFoldersOf(const StateFolder& state) {
  for (const std::string& parent :
       {state.Attempts(), state.WorkingFolders(), state.Metrics(), state.Environments()})
    FenceEachIn(parent);
  // A search's folder of logs has a link to that of each trial, in the same project.
  FenceEachIn(state.Logs(), Links::kInside);
  FenceEachIn(state.Buckets(), Links::kInside);
}

// For a process on the machine of an attempt's replicas.
inline void FenceFoldersOf(const AttemptSpec& spec) {
  for (const std::string& folder : {spec.path, spec.gang.log_folder, spec.gang.work_folder})
    Fence(folder);
  for (const std::string& folder : spec.gang.output_folders) Fence(folder);
  FenceEachIn(spec.buckets_folder, Links::kInside);
}

}  // namespace shunter::node
