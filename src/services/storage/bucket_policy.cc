#include "services/storage/bucket_policy.h"

#include <set>

#include "api/auth/named_tokens.h"
#include "base/crypto.h"
#include "base/encoding.h"

namespace shunter::storage {
namespace {

constexpr const char* kOwnersRole = "roles/storage.admin";
constexpr const char* kSharersRole = "roles/storage.objectAdmin";
constexpr const char* kAllMembers = "allAuthenticatedUsers";
constexpr const char* kServiceUser = "projectOwner:shunter";

std::string PolicyEtagOf(const Buckets::Owner& owner) {
  return Base64Encode(Sha256(Format("{} {}", owner.member, owner.is_private)).substr(0, 6));
}

Status RefuseBinding(const std::string& role, const Json& member) {
  return InvalidArgument(
      "shunter does not support the iam binding of {} to {}. A bucket has one owner, with {} for "
      "user:NAME, and is private unless {} has {}. Neither takes a condition.",
      Quoted(role), DumpJson(member), kOwnersRole, kAllMembers, kSharersRole);
}

// Nothing unless `principal` is user:NAME or the service's own user.
std::optional<std::string> MemberOfPrincipal(const Json& principal) {
  if (principal == kServiceUser) return "";
  const std::string text = principal.is_string() ? principal.get<std::string>() : "";
  std::string_view name = text;
  if (!ConsumePrefix(name, "user:") || !auth::NamedTokens::CheckName(name).ok())
    return std::nullopt;
  return std::string(name);
}

// Google's SDK and notebooks grant these before a first pipeline. On a shared bucket they add
// nothing, since every job may use it, whichever account it names.
bool GrantsObjectsToAnAccount(const std::string& role, const Json& principal) {
  return role.starts_with("roles/storage.object") && principal.is_string() &&
         principal.get<std::string>().starts_with("serviceAccount:");
}

}  // namespace

Json PolicyOf(const std::string& bucket, const Buckets::Owner& owner) {
  const auto binding = [](const char* role, const std::string& member) {
    return Json{{"role", role}, {"members", Json::array({member})}};
  };
  Json bindings = Json::array();
  bindings.push_back(
      binding(kOwnersRole, owner.member.empty() ? kServiceUser : "user:" + owner.member));
  if (!owner.is_private) bindings.push_back(binding(kSharersRole, kAllMembers));
  return {{"kind", "storage#policy"},
          {"resourceId", "projects/_/buckets/" + bucket},
          {"version", 1},
          {"etag", PolicyEtagOf(owner)},
          {"bindings", bindings}};
}

StatusOr<Buckets::Owner> OwnerByPolicy(const Json& policy, const Buckets::Owner& before) {
  if (const std::string etag = JsonString(policy, "etag");
      !etag.empty() && etag != PolicyEtagOf(before))
    return FailedPrecondition(
        "The policy has changed since it was read. Read it again, and retry.");
  if (!JsonField(policy, "bindings").is_array())
    return InvalidArgument("The iam policy needs a list of bindings.");
  Buckets::Owner after{.member = before.member, .is_private = true};
  std::set<std::string> owners;
  Status refusal_if_private;
  for (const Json& binding : JsonField(policy, "bindings")) {
    const std::string role = JsonString(binding, "role");
    for (const Json& principal : JsonField(binding, "members")) {
      const std::optional<std::string> member = MemberOfPrincipal(principal);
      if (!JsonField(binding, "condition").empty()) return RefuseBinding(role, principal);
      if (role == kSharersRole && principal == kAllMembers) {
        after.is_private = false;
      } else if (role == kOwnersRole && member) {
        owners.insert(*member);
      } else if (GrantsObjectsToAnAccount(role, principal)) {
        refusal_if_private = RefuseBinding(role, principal);
      } else {
        return RefuseBinding(role, principal);
      }
    }
  }
  if (after.is_private) RETURN_IF_ERROR(refusal_if_private);
  if (owners.size() > 1) return RefuseBinding(kOwnersRole, owners);
  if (!owners.empty()) after.member = *owners.begin();
  return after;
}

std::optional<bool> IsPrivateAcl(std::string_view name) {
  return name.empty() ? std::nullopt : std::optional(ToLower(name) == "private");
}

}  // namespace shunter::storage
