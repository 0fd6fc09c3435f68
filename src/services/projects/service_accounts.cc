#include <google/protobuf/empty.pb.h>
#include <re2/re2.h>

#include "api/resource/names.h"
#include "api/store/list.h"
#include "api/store/owners.h"
#include "google/iam/admin/v1/iam.pb.h"
#include "services/projects/iam.h"

namespace shunter::projects {
namespace {

namespace admin = google::iam::admin::v1;

struct Accounts {
  store::Store* store;
  Projects* projects;
  KeyRevoker revoke_keys;
};

// Unlike Vertex, IAM names a project by its id.
std::string AccountsOf(std::string_view project_id) {
  return Format("projects/{}/serviceAccounts", project_id);
}

StatusOr<std::string> ProjectIdIn(const Accounts& accounts, std::string_view name) {
  if (!ConsumePrefix(name, "projects/"))
    return InvalidArgument("{} is not projects/PROJECT.", Quoted(name));
  return accounts.projects->Use(std::string(name));
}

StatusOr<admin::ServiceAccount> Create(const Accounts& accounts,
                                       const admin::CreateServiceAccountRequest& request) {
  static const RE2 kId("[a-z][-a-z0-9]{4,28}[a-z0-9]");
  constexpr size_t kLongestDisplayName = 100;
  constexpr size_t kLongestDescription = 256;
  ASSIGN_OR_RETURN(const std::string project, ProjectIdIn(accounts, request.name()));
  if (!RE2::FullMatch(request.account_id(), kId)) {
    return InvalidArgument(
        "accountId must be 6 to 30 lower-case letters, digits and inner hyphens, and begin with a "
        "letter. {} is not.",
        Quoted(request.account_id()));
  }
  admin::ServiceAccount account;
  account.set_display_name(request.service_account().display_name());
  account.set_description(request.service_account().description());
  if (account.display_name().size() > kLongestDisplayName ||
      account.description().size() > kLongestDescription) {
    return InvalidArgument("displayName may have {} bytes, and description {}.",
                           kLongestDisplayName, kLongestDescription);
  }
  account.set_email(Format("{}@{}.iam.gserviceaccount.com", request.account_id(), project));
  account.set_name(Format("{}/{}", AccountsOf(project), account.email()));
  account.set_project_id(project);
  account.set_unique_id(resource::NewId());
  RETURN_IF_ERROR(accounts.store->Write([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(const int64_t position, transaction.PositionOf(account.name()));
    if (position != 0) return AlreadyExists("The service account {} exists.", account.email());
    return transaction.Put(account);
  }));
  return account;
}

// The project may be `-`, and the account its email or its unique id.
StatusOr<admin::ServiceAccount> Find(const Accounts& accounts, const std::string& name) {
  const auto [parent, wanted] = Cut(name, "/serviceAccounts/");
  if (wanted.empty())
    return InvalidArgument("{} is not projects/PROJECT/serviceAccounts/EMAIL.", Quoted(name));
  ASSIGN_OR_RETURN(const std::string project,
                   parent == "projects/-" ? std::string("*") : ProjectIdIn(accounts, parent));
  admin::ServiceAccount account;
  bool found = false;
  RETURN_IF_ERROR(accounts.store->Read([&, wanted = wanted](const store::Snapshot& snapshot) {
    return snapshot.Scan({.collection = AccountsOf(project), .is_pattern = true}, account,
                         [&](int64_t) {
                           found = account.email() == wanted || account.unique_id() == wanted;
                           return !found;
                         });
  }));
  if (found) return account;
  return NotFound("There is no service account {}.", Quoted(wanted));
}

StatusOr<admin::ServiceAccount> Get(const Accounts& accounts,
                                    const admin::GetServiceAccountRequest& request) {
  return Find(accounts, request.name());
}

StatusOr<google::protobuf::Empty> Delete(const Accounts& accounts, const rpc::Caller& caller,
                                         const admin::DeleteServiceAccountRequest& request) {
  ASSIGN_OR_RETURN(const admin::ServiceAccount account, Find(accounts, request.name()));
  ASSIGN_OR_RETURN(const std::string owner,
                   accounts.store->ReadFor([&](const store::Snapshot& snapshot) {
                     return store::OwnerOf(snapshot, account.name());
                   }));
  RETURN_IF_ERROR(rpc::Authorize(
      caller,
      {.allowed = rpc::Allowed::kOwner, .what = "delete " + account.email(), .owner = owner}));
  RETURN_IF_ERROR(accounts.revoke_keys(caller, account.email()));
  RETURN_IF_ERROR(accounts.store->WriteUrgently(
      [&](store::Transaction& transaction) { return transaction.Delete(account.name()); }));
  return google::protobuf::Empty();
}

StatusOr<admin::ListServiceAccountsResponse> List(
    const Accounts& accounts, const admin::ListServiceAccountsRequest& request) {
  ASSIGN_OR_RETURN(const std::string project, ProjectIdIn(accounts, request.name()));
  admin::ListServiceAccountsResponse response;
  RETURN_IF_ERROR(
      store::List(*accounts.store, {.collection = AccountsOf(project)}, request, response));
  return response;
}

}  // namespace

void AddServiceAccountMethods(store::Store* store, Projects* projects, KeyRevoker revoke_keys,
                              rpc::MethodTable& methods) {
  const Accounts accounts{
      .store = store, .projects = projects, .revoke_keys = std::move(revoke_keys)};
  methods.Bind("google.iam.admin.v1.IAM/CreateServiceAccount", Create, accounts);
  methods.Bind("google.iam.admin.v1.IAM/GetServiceAccount", Get, accounts);
  methods.Bind("google.iam.admin.v1.IAM/ListServiceAccounts", List, accounts);
  methods.Add<admin::DeleteServiceAccountRequest>("google.iam.admin.v1.IAM/DeleteServiceAccount",
                                                  std::bind_front(Delete, accounts));
}

}  // namespace shunter::projects
