#include "services/projects/secret_manager.h"

#include <google/protobuf/empty.pb.h>
#include <re2/re2.h>

#include "api/resource/crc32c.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/store/list.h"
#include "api/store/owners.h"
#include "base/crypto.h"
#include "base/file.h"
#include "google/cloud/secretmanager/v1/service.pb.h"

namespace shunter::projects {
namespace {

namespace sm = google::cloud::secretmanager::v1;

constexpr size_t kLargestSecret = size_t{64} << 10U;

// All three have the project's number, as they are stored.
StatusOr<std::string> SecretsCollectionOf(const std::string& parent) {
  static const RE2 kParent("projects/([^/]+)(?:/locations/([^/]+))?");
  std::string project;
  std::string region;
  if (!RE2::FullMatch(parent, kParent, &project, &region))
    return InvalidArgument("{} is not projects/PROJECT.", Quoted(parent));
  RETURN_IF_ERROR(resource::CheckProject(project));
  if (region.empty()) return Format("projects/{}/secrets", resource::ProjectNumber(project));
  RETURN_IF_ERROR(resource::CheckRegion(region));
  return Format("projects/{}/locations/{}/secrets", resource::ProjectNumber(project), region);
}

StatusOr<std::string> SecretNameOf(const std::string& parent, const std::string& id) {
  static const RE2 kId(R"([\w-]{1,255})");
  ASSIGN_OR_RETURN(const std::string collection, SecretsCollectionOf(parent));
  if (RE2::FullMatch(id, kId)) return JoinPath(collection, id);
  return InvalidArgument("A secret's id is 1 to 255 letters, digits, - and _. {} is not.",
                         Quoted(id));
}

StatusOr<std::string> SecretNameOf(const std::string& name) {
  if (BaseName(ParentOf(name)) != "secrets")
    return InvalidArgument("{} is not projects/PROJECT/secrets/ID.", Quoted(name));
  return SecretNameOf(resource::ParentNameOf(name), BaseName(name));
}

std::string NewSecretEtag() { return Format("\"{}\"", RandomHex(7)); }

Status CheckSecretEtag(const std::string& given, const std::string& current) {
  if (given.empty() || given == current) return OkStatus();
  return FailedPrecondition("The etag {} is not the current one. Read the resource again.", given);
}

// A secret that outlived its time, or was never rotated, would be worse than this error.
Status CheckSecretFields(const sm::Secret& secret) {
  const std::map<std::string_view, bool> asked = {
      {"expireTime", secret.has_expire_time()},
      {"ttl", secret.has_ttl()},
      {"rotation", secret.has_rotation()},
      {"topics", !secret.topics().empty()},
      {"versionAliases", !secret.version_aliases().empty()},
      {"versionDestroyTtl", secret.has_version_destroy_ttl()}};
  for (const auto& [field, is_set] : asked) {
    if (is_set) return Unimplemented("shunter's secrets have no {}. Leave it out.", field);
  }
  if (secret.ByteSizeLong() <= kLargestSecret) return OkStatus();
  return InvalidArgument("A secret's labels and annotations may take {} bytes.", kLargestSecret);
}

// Thread-safe. A value is on disk before its version is stored, and gone before its end is.
class SecretManager {
 public:
  explicit SecretManager(SecretParts parts) : parts_(std::move(parts)) {}

  StatusOr<sm::Secret> Create(const rpc::Caller& /*caller*/,
                              const sm::CreateSecretRequest& request) {
    ASSIGN_OR_RETURN(const std::string name, SecretNameOf(request.parent(), request.secret_id()));
    RETURN_IF_ERROR(CheckSecretFields(request.secret()));
    sm::Secret secret = request.secret();
    secret.set_name(name);
    *secret.mutable_create_time() = resource::ToTimestamp(NowNanos());
    secret.set_etag(NewSecretEtag());
    const MutexLock lock(mutex_);
    RETURN_IF_ERROR(parts_.store->Write([&](store::Transaction& transaction) {
      ASSIGN_OR_RETURN(const int64_t position, transaction.PositionOf(name));
      if (position != 0) return AlreadyExists("Secret [{}] already exists.", name);
      return transaction.Put(secret);
    }));
    return secret;
  }

  StatusOr<sm::Secret> Get(const rpc::Caller& /*caller*/, const sm::GetSecretRequest& request) {
    return Find(request.name());
  }

  StatusOr<sm::ListSecretsResponse> List(const rpc::Caller& /*caller*/,
                                         const sm::ListSecretsRequest& request) const {
    ASSIGN_OR_RETURN(const std::string collection, SecretsCollectionOf(request.parent()));
    sm::ListSecretsResponse response;
    RETURN_IF_ERROR(store::List(*parts_.store, {.collection = collection}, request, response));
    return response;
  }

  StatusOr<google::protobuf::Empty> Delete(const rpc::Caller& caller,
                                           const sm::DeleteSecretRequest& request) {
    const MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(const sm::Secret secret, Find(request.name()));
    RETURN_IF_ERROR(CheckOwner(caller, "delete", secret.name()));
    RETURN_IF_ERROR(CheckSecretEtag(request.etag(), secret.etag()));
    RETURN_IF_ERROR(RemoveTree(FolderOf(secret.name())));
    RETURN_IF_ERROR(parts_.store->WriteUrgently([&](store::Transaction& transaction) {
      RETURN_IF_ERROR(transaction.DeleteBelow(secret.name()));
      return transaction.Delete(secret.name());
    }));
    return google::protobuf::Empty();
  }

  StatusOr<sm::SecretVersion> AddVersion(const rpc::Caller& caller,
                                         const sm::AddSecretVersionRequest& request) {
    const std::string& value = request.payload().data();
    if (value.empty() || value.size() > kLargestSecret) {
      return InvalidArgument("payload.data must have 1 to {} bytes, and has {}.", kLargestSecret,
                             value.size());
    }
    const bool has_checksum = request.payload().has_data_crc32c();
    if (has_checksum && request.payload().data_crc32c() != resource::ExtendCrc32c(0, value))
      return InvalidArgument("payload.dataCrc32c is not the checksum of the data. Send it again.");
    const MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(const sm::Secret secret, Find(request.parent()));
    RETURN_IF_ERROR(CheckOwner(caller, "add a version to", secret.name()));
    RETURN_IF_ERROR(parts_.mask(caller, value));
    ASSIGN_OR_RETURN(const size_t count, CountVersions(secret.name()));
    sm::SecretVersion version;
    version.set_name(Format("{}/versions/{}", secret.name(), count + 1));
    *version.mutable_create_time() = resource::ToTimestamp(NowNanos());
    version.set_state(sm::SecretVersion::ENABLED);
    version.set_client_specified_payload_checksum(has_checksum);
    RETURN_IF_ERROR(MakeFolders(FolderOf(secret.name())));
    RETURN_IF_ERROR(ReplaceFile(FileOf(version), value, Durability::kSurvivesPowerLoss));
    Status stored = SyncFolder(parts_.values_folder);
    if (stored.ok()) stored = Save(version);
    if (stored.ok()) return version;
    LogIfError(RemoveTree(FileOf(version)));
    return stored;
  }

  StatusOr<sm::SecretVersion> GetVersion(const rpc::Caller& /*caller*/,
                                         const sm::GetSecretVersionRequest& request) {
    return FindVersion(request.name());
  }

  StatusOr<sm::ListSecretVersionsResponse> ListVersions(
      const rpc::Caller& /*caller*/, const sm::ListSecretVersionsRequest& request) {
    ASSIGN_OR_RETURN(const sm::Secret secret, Find(request.parent()));
    sm::ListSecretVersionsResponse response;
    RETURN_IF_ERROR(
        store::List(*parts_.store, {.collection = secret.name() + "/versions"}, request, response));
    return response;
  }

  StatusOr<sm::AccessSecretVersionResponse> Access(const rpc::Caller& caller,
                                                   const sm::AccessSecretVersionRequest& request) {
    const MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(const sm::SecretVersion version, FindVersion(request.name()));
    RETURN_IF_ERROR(CheckOwner(caller, "read", SecretOf(version)));
    if (version.state() != sm::SecretVersion::ENABLED) return WrongState(version);
    StatusOr<std::string> value = ReadFile(FileOf(version));
    if (absl::IsNotFound(value.status())) {
      return FailedPrecondition(
          "The value of {} is not in this state folder, as it is in no backup. Add a new version.",
          version.name());
    }
    RETURN_IF_ERROR(value.status());
    RETURN_IF_ERROR(parts_.mask(caller, *value));
    sm::AccessSecretVersionResponse response;
    response.set_name(version.name());
    response.mutable_payload()->set_data_crc32c(resource::ExtendCrc32c(0, *value));
    response.mutable_payload()->set_data(*std::move(value));
    return response;
  }

  template <typename Request, sm::SecretVersion::State kState>
  StatusOr<sm::SecretVersion> SetState(const rpc::Caller& caller, const Request& request) {
    const MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(sm::SecretVersion version, FindVersion(request.name()));
    RETURN_IF_ERROR(CheckOwner(caller, "change", SecretOf(version)));
    RETURN_IF_ERROR(CheckSecretEtag(request.etag(), version.etag()));
    if (version.state() == sm::SecretVersion::DESTROYED) return WrongState(version);
    version.set_state(kState);
    if (kState == sm::SecretVersion::DESTROYED) {
      RETURN_IF_ERROR(RemoveTree(FileOf(version)));
      *version.mutable_destroy_time() = resource::ToTimestamp(NowNanos());
    }
    RETURN_IF_ERROR(Save(version));
    return version;
  }

 private:
  static std::string SecretOf(const sm::SecretVersion& version) {
    return resource::ParentNameOf(version.name());
  }

  static Status WrongState(const sm::SecretVersion& version) {
    return FailedPrecondition("Secret Version [{}] is in {} state.", version.name(),
                              sm::SecretVersion::State_Name(version.state()));
  }

  std::string FolderOf(const std::string& secret) const {
    return JoinPath(parts_.values_folder, Sha256(secret));
  }

  std::string FileOf(const sm::SecretVersion& version) const {
    return JoinPath(FolderOf(SecretOf(version)), BaseName(version.name()));
  }

  StatusOr<sm::Secret> Find(const std::string& given) const {
    ASSIGN_OR_RETURN(const std::string name, SecretNameOf(given));
    StatusOr<sm::Secret> secret = parts_.store->Get<sm::Secret>(name);
    if (absl::IsNotFound(secret.status())) return NotFound("Secret [{}] not found.", name);
    return secret;
  }

  StatusOr<size_t> CountVersions(const std::string& secret) const {
    ASSIGN_OR_RETURN(const auto entries,
                     parts_.store->ReadFor([&](const store::Snapshot& snapshot) {
                       return snapshot.Entries({.collection = secret + "/versions"});
                     }));
    return entries.size();
  }

  StatusOr<sm::SecretVersion> FindVersion(const std::string& given) const {
    std::string id = BaseName(given);
    if (BaseName(ParentOf(given)) != "versions" || (id != "latest" && !IsDigits(id))) {
      return InvalidArgument(
          "{} is not projects/PROJECT/secrets/ID/versions/VERSION, with a number or `latest`.",
          Quoted(given));
    }
    ASSIGN_OR_RETURN(const sm::Secret secret, Find(resource::ParentNameOf(given)));
    ASSIGN_OR_RETURN(const size_t count, CountVersions(secret.name()));
    if (count == 0) return NotFound("Secret [{}] has no versions.", secret.name());
    if (id == "latest") id = std::to_string(count);
    const std::string name = Format("{}/versions/{}", secret.name(), id);
    StatusOr<sm::SecretVersion> version = parts_.store->Get<sm::SecretVersion>(name);
    if (absl::IsNotFound(version.status())) return NotFound("Secret Version [{}] not found.", name);
    return version;
  }

  // Under the lock, so that the secret is not deleted and made again by another meanwhile.
  Status CheckOwner(const rpc::Caller& caller, std::string_view verb,
                    const std::string& secret) const {
    ASSIGN_OR_RETURN(std::string owner, parts_.store->ReadFor([&](const store::Snapshot& snapshot) {
      return store::OwnerOf(snapshot, secret);
    }));
    return rpc::Authorize(caller, {.allowed = rpc::Allowed::kOwner,
                                   .what = Format("{} the secret {}", verb, BaseName(secret)),
                                   .owner = std::move(owner)});
  }

  Status Save(sm::SecretVersion& version) const {
    version.set_etag(NewSecretEtag());
    return parts_.store->WriteUrgently(
        [&](store::Transaction& transaction) { return transaction.Put(version); });
  }

  const SecretParts parts_;
  Mutex mutex_;
};

template <typename Request, typename Method>
void AddSecretMethod(const std::string& name, Method method,
                     const std::shared_ptr<SecretManager>& manager, rpc::MethodTable& methods) {
  methods.Add<Request>("google.cloud.secretmanager.v1.SecretManagerService/" + name,
                       std::bind_front(method, manager));
}

template <typename Request, sm::SecretVersion::State kState>
void AddStateMethod(const std::string& name, const std::shared_ptr<SecretManager>& manager,
                    rpc::MethodTable& methods) {
  AddSecretMethod<Request>(name, &SecretManager::SetState<Request, kState>, manager, methods);
}

}  // namespace

void AddSecretMethods(SecretParts parts, rpc::MethodTable& methods) {
  using Manager = SecretManager;
  using Version = sm::SecretVersion;
  const auto one = std::make_shared<Manager>(std::move(parts));
  AddSecretMethod<sm::CreateSecretRequest>("CreateSecret", &Manager::Create, one, methods);
  AddSecretMethod<sm::GetSecretRequest>("GetSecret", &Manager::Get, one, methods);
  AddSecretMethod<sm::ListSecretsRequest>("ListSecrets", &Manager::List, one, methods);
  AddSecretMethod<sm::DeleteSecretRequest>("DeleteSecret", &Manager::Delete, one, methods);
  AddSecretMethod<sm::AddSecretVersionRequest>("AddSecretVersion", &Manager::AddVersion, one,
                                               methods);
  AddSecretMethod<sm::GetSecretVersionRequest>("GetSecretVersion", &Manager::GetVersion, one,
                                               methods);
  AddSecretMethod<sm::ListSecretVersionsRequest>("ListSecretVersions", &Manager::ListVersions, one,
                                                 methods);
  AddSecretMethod<sm::AccessSecretVersionRequest>("AccessSecretVersion", &Manager::Access, one,
                                                  methods);
  AddStateMethod<sm::EnableSecretVersionRequest, Version::ENABLED>("EnableSecretVersion", one,
                                                                   methods);
  AddStateMethod<sm::DisableSecretVersionRequest, Version::DISABLED>("DisableSecretVersion", one,
                                                                     methods);
  AddStateMethod<sm::DestroySecretVersionRequest, Version::DESTROYED>("DestroySecretVersion", one,
                                                                      methods);
}

}  // namespace shunter::projects
