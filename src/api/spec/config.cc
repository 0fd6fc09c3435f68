#include "api/spec/config.h"

#include <cmath>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/engine_settings.h"
#include "api/spec/job_shape.h"
#include "api/spec/message_reader.h"
#include "base/file.h"
#include "base/process.h"

namespace shunter::spec {
namespace {

void FillConfigDefaults(Config& config) {
  if (config.project().empty()) config.set_project("local-project");
  if (config.region().empty()) config.set_region("us-central1");
  if (config.bucket().empty()) config.set_bucket(std::string(kDefaultBucket));
  if (!config.has_stop_grace()) config.mutable_stop_grace()->set_seconds(30);
  if (!config.has_idle_exit()) config.mutable_idle_exit()->set_seconds(600);
  if (!config.slurm().has_poll()) config.mutable_slurm()->mutable_poll()->set_seconds(5);
  if (!config.kubernetes().has_start_deadline())
    config.mutable_kubernetes()->mutable_start_deadline()->set_seconds(600);
}

void Expect(const Site& site, const Status& status) {
  if (!status.ok()) site.Error("is wrong: {}", MessageOf(status));
}

void CheckVertex(const Config::Vertex& target, const Site& site) {
  if (!target.project().empty())
    Expect(site.Field("project"), resource::CheckProject(target.project()));
  if (!target.region().empty())
    Expect(site.Field("region"), resource::CheckRegion(target.region()));
  if (!target.bucket().empty())
    Expect(site.Field("bucket"), resource::CheckBucketName(target.bucket()));
}

void CheckMembers(const Config::Members& members, const Site& site) {
  for (int i = 0; i < members.folders_size(); ++i) {
    if (!members.folders(i).starts_with('/'))
      site.Field("folders").Item(i).Error("must be an absolute path.");
  }
  for (int i = 0; i < members.shares_size(); ++i) {
    if (!members.shares(i).starts_with('/') && !Contains(members.shares(i), ":/"))
      site.Field("shares").Item(i).Error("must be an absolute path, or SERVER:/PATH.");
  }
}

void CheckImageRule(const Config::ImageRule& rule, const Site& site) {
  const std::string& use = rule.use();
  if (rule.match().empty()) site.Field("match").Error("is missing.");
  if (!rule.workdir().empty() && !rule.workdir().starts_with('/'))
    site.Field("workdir").Error("must be an absolute path.");
  const bool as_image = use.empty() && (!rule.image().empty() || !rule.entrypoint().empty() ||
                                        !rule.workdir().empty());
  if (!use.empty() && !rule.image().empty()) {
    site.Field("image").Error("cannot be given with `use`, which runs no image.");
  } else if (!as_image && use != kHostImage && !use.starts_with('/')) {
    site.Field("use").Error("must be host, or the absolute path of a virtual environment.");
  }
}

void CheckConfig(const Config& config, const Site& top) {
  Expect(top.Field("project"), resource::CheckProject(config.project()));
  Expect(top.Field("region"), resource::CheckRegion(config.region()));
  Expect(top.Field("bucket"), resource::CheckBucketName(config.bucket()));
  if (config.max_replicas() < 0) top.Field("maxReplicas").Error("must be 1 or more.");
  if (config.max_gpus_per_member() < 0)
    top.Field("maxGpusPerMember").Error("must be 1 or more, or 0 for no cap.");
  if (const double gb = config.memory_gb(); std::isnan(gb) || gb < 0 || gb > 1e6)
    top.Field("memoryGb")
        .Error("must be a number of gigabytes, or 0 to let no job wait for memory.");
  if (resource::FromDuration(config.stop_grace()) < 0) top.Field("stopGrace").Error("is negative.");
  if (resource::FromDuration(config.idle_exit()) <= 0) {
    top.Field("idleExit").Error("must be more than 0s.");
  }
  for (int i = 0; i < config.images_size(); ++i)
    CheckImageRule(config.images(i), top.Field("images").Item(i));
  for (int i = 0; i < config.buckets_size(); ++i) {
    const Site bucket = top.Field("buckets").Item(i);
    Expect(bucket.Field("name"), resource::CheckBucketName(config.buckets(i).name()));
    if (config.buckets(i).public_()) {
      if (!config.buckets(i).folder().empty())
        bucket.Field("folder").Error("cannot be given for a public bucket, which is Google's.");
    } else if (!config.buckets(i).folder().starts_with('/')) {
      bucket.Field("folder").Error("must be an absolute path, unless the bucket is public.");
    }
  }
  CheckMembers(config.members(), top.Field("members"));
  CheckVertex(config.vertex(), top.Field("vertex"));
  CheckEngineSettings(config, top);
}

}  // namespace

std::string ConfigPath() {
  if (std::string path = GetEnv("SHUNTER_CONFIG"); !path.empty()) return AbsolutePath(path);
  const std::string folder = GetEnv("XDG_CONFIG_HOME");
  return (folder.empty() ? GetEnv("HOME") + "/.config" : folder) + "/shunter/config.yaml";
}

StatusOr<Config> LoadConfig() {
  const std::string path = ConfigPath();
  if (!Exists(path) && GetEnv("SHUNTER_CONFIG").empty()) return ParseConfig("", path);
  const StatusOr<std::string> bytes = ReadFile(path, kLargestDocument);
  if (!bytes.ok()) return InvalidArgument("The configuration: {}", MessageOf(bytes.status()));
  return ParseConfig(*bytes, path);
}

StatusOr<Config> ParseConfig(std::string_view bytes, const std::string& file_name) {
  Config config;
  Provenance provenance;
  Diagnostics diagnostics;
  if (!bytes.empty()) {
    if (const std::optional<Node> document = ParseDocument(bytes, diagnostics)) {
      ReadMessage(*document, "", config, provenance, diagnostics);
    }
  }
  FillConfigDefaults(config);
  CheckConfig(config, Site(&diagnostics, ""));
  if (!HasErrors(diagnostics)) return config;
  Strings lines = {"The configuration has mistakes."};
  for (Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.line == 0) diagnostic.line = provenance.LineOf(diagnostic.path);
    lines.push_back(Describe(diagnostic, file_name));
  }
  return InvalidArgument("{}", Join(lines, "\n"));
}

}  // namespace shunter::spec
