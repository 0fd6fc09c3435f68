#pragma once

#include <string>
#include <string_view>

#include "services/tasks/launcher_call.h"

// The components of google-cloud-pipeline-components only call Vertex and wait. As on Vertex, their
// containers are not started: the service makes the call.
namespace shunter::tasks {

struct GoogleComponent {
  // As its launcher's --type has it.
  std::string_view type;
  // As users know it.
  std::string_view name;
  // The resourceType in its output `gcp_resources`.
  std::string_view resource_type = "VertexLro";
  // One of these two is set. `start` runs later, as Launch::start_alone does.
  StatusOr<Launch> (*prepare)(const LauncherCall&) = nullptr;
  Status (*start)(const LauncherCall&, const AlsoStore&) = nullptr;
  // What its launcher would write to executor_output.json once the child has succeeded, if
  // anything.
  StatusOr<Json> (*executor_output)(const Parts&, const std::string& child) = nullptr;
};

// Null for a container that is not one of Google's. UNIMPLEMENTED for one that is not carried out.
StatusOr<const GoogleComponent*> FindGoogleComponent(const pipeline::Container& container);

StatusOr<Launch> PrepareGoogleTask(const GoogleComponent& component, const Parts& parts,
                                   const Run& run, const Task& task, const Json& executor_input);

// Writes to the task's `folder` what the launcher would have.
Status WriteLauncherOutputs(const GoogleComponent& component, const Parts& parts, const Task& task,
                            const std::string& child, const std::string& folder);

}  // namespace shunter::tasks
