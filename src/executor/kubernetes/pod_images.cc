#include "executor/kubernetes/pod_images.h"

#include <algorithm>

#include "base/encoding.h"

namespace shunter::executor {
namespace {

std::string JobIdOf(const node::AttemptSpec& spec) {
  return std::string(Cut(spec.Id(), "-").first);
}

// The `auths` of a secret of either type that Kubernetes takes for pulls.
Json AuthsIn(const Json& secret) {
  const auto decode = [&](const char* key) {
    const std::string encoded = JsonString(JsonField(secret, "data"), key);
    return ParseJsonObject(Base64Decode(encoded).value_or("")).value_or(Json());
  };
  const Json config = decode(".dockerconfigjson");
  return config.is_null() ? decode(".dockercfg") : JsonField(config, "auths");
}

Status UnknownEntrypoint(const std::string& image, std::string_view reason) {
  return FailedPrecondition(
      "The job gives no command, and the entry point of {} cannot be read. {} Give it in "
      "containerSpec.command, or as `entrypoint` in the image's rule in the configuration.",
      image, reason);
}

}  // namespace

StatusOr<std::vector<PodImage>> PodImages::Choose(const node::AttemptSpec& spec,
                                                  const Json& pod_template,
                                                  const Submission& submission) {
  std::vector<PodImage> images;
  std::map<std::string, ImageConfig> configs;
  for (const node::Group& group : spec.Groups()) {
    const std::string& image = group.like->image;
    if (!group.like->uses_entrypoint || configs.contains(image)) continue;
    ASSIGN_OR_RETURN(configs[image], ReadConfig(image, pod_template, submission));
  }
  for (const node::Group& group : spec.Groups()) {
    const std::string& image = group.like->image;
    const ImageName name = ImageName::Parse(image);
    PodImage& chosen = images.emplace_back(PodImage{.name = image, .digest = name.digest});
    ASSIGN_OR_RETURN(chosen.entrypoint, configs[image].WordsBefore(*group.like));
    MutexLock lock(mutex_);
    const bool unpullable = unpullable_.contains({JobIdOf(spec), image});
    lock.Unlock();
    if (unpullable) {
      submission.warn(
          Format("{} cannot be pulled, so a node's own copy runs, if it has one.", image));
    } else if (name.digest.empty() && !configs[image].digest.empty()) {
      // The pods must run the very build whose entry point was read.
      chosen.digest = configs[image].digest;
      chosen.name = Format("{}@{}", image, chosen.digest);
    } else {
      chosen.always_pull = name.Moves() && !IsLocalOnly(image);
    }
  }
  return images;
}

bool PodImages::FallBackToNodes(const node::AttemptSpec& spec, const std::string& image) {
  const ImageName name = ImageName::Parse(image);
  const bool pinned = std::ranges::any_of(spec.gang.replicas, [&](const node::Replica& replica) {
    return replica.image == image && replica.uses_entrypoint;
  });
  const bool ignored_copies =
      name.digest.empty() && !IsLocalOnly(image) && (name.Moves() || pinned);
  const MutexLock lock(mutex_);
  return ignored_copies && unpullable_.emplace(JobIdOf(spec), image).second;
}

StatusOr<ImageConfig> PodImages::ReadConfig(const std::string& image, const Json& pod_template,
                                            const Submission& submission) {
  if (IsLocalOnly(image)) return UnknownEntrypoint(image, "The image is in no registry.");
  const ImageName name = ImageName::Parse(image);
  Strings obstacles;
  ASSIGN_OR_RETURN(RegistryLogins logins, PullSecretsFor(name, pod_template, obstacles));
  for (RegistryLogin& own : OwnLogins(name)) logins.push_back(std::move(own));
  StatusOr<ImageConfig> config = ConfigInRegistry(name, logins);

  MutexLock lock(mutex_);
  if (config.ok()) return configs_[image] = *std::move(config);
  if (!absl::IsUnavailable(config.status()) || !configs_.contains(image)) {
    obstacles.insert(obstacles.begin(), MessageOf(config.status()));
    return UnknownEntrypoint(image, Join(obstacles, " "));
  }
  ImageConfig last = configs_[image];
  lock.Unlock();
  submission.warn(Format("{} cannot be checked, so the build that ran last runs again. {}", image,
                         MessageOf(config.status())));
  return last;
}

StatusOr<RegistryLogins> PodImages::PullSecretsFor(const ImageName& image, const Json& pod_template,
                                                   Strings& obstacles) {
  const auto get = [&](std::string_view kind, const std::string& name) {
    return api_->Get(Format("/api/v1/namespaces/{{ns}}/{}/{}", kind, PercentEncode(name)));
  };
  // Kubernetes gives a pod its service account's secrets only if it names none itself.
  Json owner = JsonField(pod_template, "spec");
  if (JsonField(owner, "imagePullSecrets").empty()) {
    const std::string account = JsonString(owner, "serviceAccountName");
    const StatusOr<Json> found = get("serviceaccounts", account.empty() ? "default" : account);
    if (absl::IsUnavailable(found.status())) return found.status();
    owner = found.value_or(Json());
  }
  RegistryLogins logins;
  for (const Json& reference : JsonField(owner, "imagePullSecrets")) {
    const StatusOr<Json> secret = get("secrets", JsonString(reference, "name"));
    if (absl::IsUnavailable(secret.status())) return secret.status();
    if (!secret.ok())
      obstacles.push_back("A pull secret cannot be read: " + MessageOf(secret.status()));
    AddLogins(AuthsIn(secret.value_or(Json())), image, logins);
  }
  return logins;
}

}  // namespace shunter::executor
