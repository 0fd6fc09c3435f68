#pragma once

#include <string>
#include <string_view>

#include "services/tasks/parts.h"
#include "services/tasks/task.h"

namespace shunter::tasks {

// What one of Google's components would have passed to its launcher.
struct LauncherCall {
  // From --project and --location, or the run's.
  std::string Parent() const;
  // --payload, as it is written.
  StatusOr<Json> Payload() const;
  // The task's input `unmanaged_container_model` as that message, or null.
  Json UnmanagedModel() const;

  const Parts* parts;
  const Run* run;
  const Task* task;
  // By their names, such as "--payload".
  StringMap flags;
};

// A component sends every field, so its launcher drops those that are empty, zero or false.
Json WithoutEmptyFields(const Json& payload);
// The error names the field that `message` cannot take.
Status ReadPayload(const Json& payload, google::protobuf::Message& message);

// Where REST has the resource, as launchers report it.
std::string UrlOf(const std::string& name);
// The entry in executor_output.json of an artifact that stands for a resource.
Json ResourceArtifact(const std::string& name, Json metadata = Json::object());

// Stores the child of a task that has already done its work: an operation with this response.
Status RecordAsDone(const LauncherCall& call, const google::protobuf::Message& response,
                    const AlsoStore& also);

}  // namespace shunter::tasks
