#include <re2/re2.h>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/crypto.h"
#include "google/iam/v1/iam_policy.pb.h"
#include "proto/project_policy.pb.h"
#include "services/projects/iam.h"

namespace shunter::projects {
namespace {

namespace iam = google::iam::v1;

constexpr std::string_view kPolicyService = "google.cloud.resourcemanager.v3.Projects/";

struct Policies {
  store::Store* store;
  Projects* projects;
};

// Version 1 of the API names a project without `projects/`.
StatusOr<std::string> ProjectOf(const Policies& policies, std::string_view resource) {
  ConsumePrefix(resource, "projects/");
  return policies.projects->Use(std::string(resource));
}

// Until one is set, the project is owned by the account that gcloud shows.
StatusOr<ProjectPolicy> LoadPolicy(const store::Snapshot& snapshot, const std::string& project) {
  ProjectPolicy record;
  record.set_name(Format("projects/{}/policies/iam", resource::ProjectNumber(project)));
  StatusOr<ProjectPolicy> stored = snapshot.Get<ProjectPolicy>(record.name());
  if (!absl::IsNotFound(stored.status())) return stored;
  record.mutable_policy()->set_version(1);
  record.mutable_policy()->set_etag("initial");
  iam::Binding* owners = record.mutable_policy()->add_bindings();
  owners->set_role("roles/owner");
  owners->add_members(Format("serviceAccount:shunter@{}.iam.gserviceaccount.com", project));
  return record;
}

Status CheckPolicy(const iam::Policy& policy) {
  static const RE2 kRole(R"(((projects|organizations)/[^/]+/)?roles/[\w.]+)");
  static const RE2 kMember(R"(allUsers|allAuthenticatedUsers|[a-zA-Z]+:\S+)");
  constexpr int kMaxMembers = 1500;
  int members = 0;
  for (const iam::Binding& binding : policy.bindings()) {
    if (!RE2::FullMatch(binding.role(), kRole))
      return InvalidArgument("{} is not a role, such as roles/viewer.", Quoted(binding.role()));
    for (const std::string& member : binding.members()) {
      if (!RE2::FullMatch(member, kMember))
        return InvalidArgument("{} is not a member, such as user:EMAIL.", Quoted(member));
    }
    members += binding.members_size();
  }
  if (members <= kMaxMembers) return OkStatus();
  return InvalidArgument("The policy is over the limit of {} members.", kMaxMembers);
}

StatusOr<iam::Policy> GetPolicy(const Policies& policies, const iam::GetIamPolicyRequest& request) {
  ASSIGN_OR_RETURN(const std::string project, ProjectOf(policies, request.resource()));
  ASSIGN_OR_RETURN(const ProjectPolicy record,
                   policies.store->ReadFor([&](const store::Snapshot& snapshot) {
                     return LoadPolicy(snapshot, project);
                   }));
  return record.policy();
}

StatusOr<iam::Policy> SetPolicy(const Policies& policies, const iam::SetIamPolicyRequest& request) {
  ASSIGN_OR_RETURN(const std::string project, ProjectOf(policies, request.resource()));
  if (!request.has_policy()) return InvalidArgument("The request has no policy.");
  const iam::Policy& wanted = request.policy();
  RETURN_IF_ERROR(CheckPolicy(wanted));
  ASSIGN_OR_RETURN(const auto mask,
                   resource::CheckedReadMask(iam::Policy::descriptor(), request.update_mask()));
  const auto masks = [&](const char* field) { return std::ranges::count(mask.paths(), field) > 0; };
  return policies.store->WriteFor<iam::Policy>(
      [&](store::Transaction& transaction) -> StatusOr<iam::Policy> {
        ASSIGN_OR_RETURN(ProjectPolicy record, LoadPolicy(transaction, project));
        iam::Policy& policy = *record.mutable_policy();
        if (!wanted.etag().empty() && wanted.etag() != policy.etag())
          return Aborted("The policy has changed since it was read. Read it again, and retry.");
        if (mask.paths().empty() || masks("bindings"))
          *policy.mutable_bindings() = wanted.bindings();
        if (masks("audit_configs")) *policy.mutable_audit_configs() = wanted.audit_configs();
        policy.set_version(
            std::ranges::any_of(policy.bindings(), &iam::Binding::has_condition) ? 3 : 1);
        policy.set_etag(RandomHex(4));
        RETURN_IF_ERROR(transaction.Put(record));
        return policy;
      });
}

// A project's members may do all in it but set its policy.
StatusOr<iam::TestIamPermissionsResponse> TestPermissions(
    const Policies& policies, const rpc::Caller& caller,
    const iam::TestIamPermissionsRequest& request) {
  RETURN_IF_ERROR(ProjectOf(policies, request.resource()).status());
  iam::TestIamPermissionsResponse response;
  for (const std::string& permission : request.permissions()) {
    if (caller.IsAdministrator() || permission != "resourcemanager.projects.setIamPolicy")
      response.add_permissions(permission);
  }
  return response;
}

}  // namespace

void AddPolicyMethods(store::Store* store, Projects* projects, rpc::MethodTable& methods) {
  const Policies policies{.store = store, .projects = projects};
  methods.Bind(Format("{}GetIamPolicy", kPolicyService), GetPolicy, policies);
  methods.Bind(Format("{}SetIamPolicy", kPolicyService), SetPolicy, policies);
  methods.Add<iam::TestIamPermissionsRequest>(Format("{}TestIamPermissions", kPolicyService),
                                              std::bind_front(TestPermissions, policies));
}

void AddVersion1PolicyRoutes(rpc::RestGateway& rest) {
  for (const std::string_view method : {"GetIamPolicy", "SetIamPolicy", "TestIamPermissions"}) {
    rest.AddRoute(
        "POST",
        Format("/v1/projects/{{resource}}:{}{}", ToLower(method.substr(0, 1)), method.substr(1)),
        Format("{}{}", kPolicyService, method), "*");
  }
}

}  // namespace shunter::projects
