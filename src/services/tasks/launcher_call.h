#pragma once

#include <string>
#include <string_view>

#include "google/longrunning/operations.pb.h"
#include "services/tasks/parts.h"
#include "services/tasks/task.h"

namespace shunter::tasks {

using google::longrunning::Operation;

// What one of Google's components would have passed to its launcher.
struct LauncherCall {
  // From --project and --location, or the run's.
  std::string Parent() const;
  // --payload, as it is written.
  StatusOr<Json> Payload() const;
  // The task's input `unmanaged_container_model` as that message, or null.
  Json UnmanagedModel() const;

  // Calls a method of Vertex's, such as "ModelService/GetModel", as the run's owner.
  template <typename Response>
  StatusOr<Response> Invoke(std::string_view name, const google::protobuf::Message& request) const {
    ASSIGN_OR_RETURN(const auto* method,
                     parts->methods->Find(Format("google.cloud.aiplatform.v1.{}", name)));
    ASSIGN_OR_RETURN(const auto response, method->call(run->caller, request));
    return std::move(dynamic_cast<Response&>(*response));
  }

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
// Makes an operation that is stored already the task's child.
Status RecordChild(const LauncherCall& call, const std::string& operation, const AlsoStore& also);
// Calls a method that deletes. It may have run before a crash, so what is gone counts as deleted.
Status DeleteOnce(const LauncherCall& call, std::string_view method,
                  const google::protobuf::Message& request, const AlsoStore& also);

}  // namespace shunter::tasks
