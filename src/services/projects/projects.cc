#include "services/projects/projects.h"

#include "api/resource/names.h"
#include "base/encoding.h"
#include "google/cloud/resourcemanager/v3/projects.pb.h"

namespace shunter::projects {
namespace {

using google::cloud::resourcemanager::v3::GetProjectRequest;
using google::cloud::resourcemanager::v3::Project;

constexpr std::string_view kVersion1Prefix = "/v1/projects/";

Project Described(const std::string& id) {
  Project project;
  project.set_name("projects/" + resource::ProjectNumber(id));
  project.set_project_id(id);
  project.set_display_name(id);
  project.set_state(Project::ACTIVE);
  return project;
}

}  // namespace

StatusOr<std::string> Projects::IdOf(const std::string& project) {
  RETURN_IF_ERROR(resource::CheckProject(project));
  if (!IsDigits(project)) return project;
  const StatusOr<Project> known = store_->Get<Project>("projects/" + project);
  if (absl::IsNotFound(known.status())) return project;
  RETURN_IF_ERROR(known.status());
  return known->project_id();
}

StatusOr<std::string> Projects::Use(const std::string& project) {
  ASSIGN_OR_RETURN(std::string id, IdOf(project));
  if (IsDigits(project) || stored_.Find(id)) return id;
  if (const Project described = Described(id); !store_->Get<Project>(described.name()).ok()) {
    RETURN_IF_ERROR(
        store_->Write([&](store::Transaction& transaction) { return transaction.Put(described); }));
  }
  stored_.Put(id, true);
  return id;
}

void Projects::AddMethods(rpc::MethodTable& methods) {
  methods.Add<GetProjectRequest>(
      "google.cloud.resourcemanager.v3.Projects/GetProject",
      [this](const rpc::Caller&, const GetProjectRequest& request) -> StatusOr<Project> {
        ASSIGN_OR_RETURN(const std::string id, Use(std::string(Cut(request.name(), "/").second)));
        return Described(id);
      });
}

bool Projects::IsVersion1Request(const http::Request& request) {
  std::string_view path = request.path;
  return request.method == "GET" && ConsumePrefix(path, kVersion1Prefix) && !Contains(path, "/");
}

http::Response Projects::AnswerVersion1(const http::Request& request) {
  const StatusOr<std::string> id = Use(PercentDecode(request.path.substr(kVersion1Prefix.size())));
  if (!id.ok()) return http::ErrorResponse(id.status());
  return http::JsonResponse({{"projectId", *id},
                             {"projectNumber", resource::ProjectNumber(*id)},
                             {"name", *id},
                             {"lifecycleState", "ACTIVE"}});
}

}  // namespace shunter::projects
