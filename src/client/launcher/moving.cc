#include "client/launcher/moving.h"

#include <unistd.h>
#include "api/spec/owners.h"
#include "api/spec/path_words.h"

#include <algorithm>
#include <set>

#include "api/spec/config.h"
#include "api/spec/ml_engine_rules.h"
#include "api/spec/nas_shape.h"
#include "api/spec/output_folders.h"
#include "base/file.h"
#include "client/launcher/packages.h"
#include "client/launcher/source_tree.h"
#include "client/launcher/staging.h"
#include "client/launcher/vertex_searches.h"
#include "node/code_snapshot.h"
#include "node/gang.h"

namespace shunter::launcher {
namespace {

// Adds BUCKET/OBJECT for each staged file that `text` names. Data sets are the user's to move.
void FindStaged(std::string_view text, Strings& found) {
  spec::WithPathsReplaced(text, [&](const std::string& path) {
    if (path.starts_with("/gcs/") && (Contains(path, "/staged/") || path.ends_with(".gin")))
      found.push_back(AbsolutePath(path).substr(5));
    return std::nullopt;
  });
}

Strings InputsOf(vertex::CustomJobSpec& spec) {
  Strings found;
  for (vertex::WorkerPoolSpec& pool : *spec.mutable_worker_pool_specs()) {
    for (const std::string& uri : pool.python_package_spec().package_uris())
      found.push_back(AbsolutePath(Format("/{}", Cut(uri, "gs://").second)).substr(1));
    for (const std::string* word : spec::WordsOf(pool)) {
      FindStaged(*word, found);
      if (Contains(*word, "/shunter/packages/") && word->starts_with("/gcs/"))
        found.push_back(AbsolutePath(*word).substr(5));
    }
  }
  return found;
}

// At Google that name is some stranger's.
std::string OutOfLocalBucket(std::string_view text, const std::string& staging) {
  const std::string other = JoinPath(staging, "");
  std::string moved(text);
  for (const std::string_view bucket : {spec::kDefaultBucket, spec::kCodeBucket}) {
    const std::string local = Format("gs://{}/", bucket);
    if (Format("{}/", text) == local) return staging;
    moved = ReplaceAll(ReplaceAll(moved, local, other), spec::MountedPath(local),
                       spec::MountedPath(other));
  }
  return moved;
}

Status TakeLocalInputs(const StateFolder& local, Strings pending, Inputs& inputs) {
  std::set<std::string> seen;
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    const std::string path = JoinPath(local.Buckets(), name);
    if (!seen.insert(name).second || inputs.Has("gs://" + name) || !Exists(path)) continue;
    if (IsFolder(path)) {
      ASSIGN_OR_RETURN(const Members files,
                       CollectFiles(path, Reach::kNamedFolder, inputs.Warnings()));
      for (const Member& file : files) pending.push_back(JoinPath(name, file.name));
      continue;
    }
    ASSIGN_OR_RETURN(Member file, Member::OfFile(name, path));
    if (name.ends_with(".gin")) {
      ASSIGN_OR_RETURN(const std::string text, ReadText(path));
      FindStaged(text, pending);
      file = {.text = OutOfLocalBucket(text, inputs.Staging())};
    }
    // An object of that name at Google may be the user's own, so it is never replaced.
    inputs.Add({.uri = OutOfLocalBucket("gs://" + name, inputs.Staging()),
                .label = Format("the local gs://{}", name),
                .members = {std::move(file)},
                .repairs = false});
  }
  return OkStatus();
}

Status CopyOne(const resource::ObjectUri& uri, client::StorageClient& from,
               client::StorageClient& to, Strings& pending) {
  ASSIGN_OR_RETURN(const Fd file, ScratchFile());
  RETURN_IF_ERROR(from.Download(uri, file.Get()));
  if (uri.object.ends_with(".gin")) {
    ASSIGN_OR_RETURN(const std::string text, ReadAt(file.Get(), 0, size_t{1} << 20U));
    FindStaged(text, pending);
  }
  lseek(file.Get(), 0, SEEK_SET);
  RETURN_IF_ERROR(to.EnsureBucket(uri.bucket).status());
  return to.Upload(file.Get(), uri);
}

// The launcher's package of loose files also keeps the working folder, which needs an output
// folder.
Status KeepWorkingFiles(vertex::WorkerPoolSpec& pool, vertex::CustomJobSpec& spec, Inputs& inputs) {
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(pool.python_package_spec().package_uris(), [&](const auto& uri) {
      return Contains(uri, Format("/shunter/packages/{}-", name));
    });
  };
  if (!has(node::kCodePackage)) {
    if (!has("package")) return OkStatus();
    ASSIGN_OR_RETURN(const std::string uri, AddLooseFiles({}, "shunter's start-up code", inputs));
    pool.mutable_python_package_spec()->add_package_uris(uri);
  }
  std::string& output = *spec.mutable_base_output_directory()->mutable_output_uri_prefix();
  if (output.empty()) output = spec::NewOutputFolder(inputs.Staging());
  return OkStatus();
}

Status FitSpec(const StateFolder& local, vertex::CustomJobSpec& spec, Inputs& inputs) {
  // A snapshot is of the user's folder, which Vertex does not have.
  for (vertex::WorkerPoolSpec& pool : *spec.mutable_worker_pool_specs()) {
    if (spec::RunsCode(pool)) spec::RemoveVariable(pool, node::kSnapshotVariable);
  }
  RETURN_IF_ERROR(TakeLocalInputs(local, InputsOf(spec), inputs));
  if (spec.has_base_output_directory()) {
    std::string& output = *spec.mutable_base_output_directory()->mutable_output_uri_prefix();
    output = OutOfLocalBucket(output, inputs.Staging());
  }
  bool on_host = false;
  for (vertex::WorkerPoolSpec& pool : *spec.mutable_worker_pool_specs()) {
    if (!spec::RunsCode(pool)) continue;
    for (std::string* word : spec::WordsOf(pool)) *word = OutOfLocalBucket(*word, inputs.Staging());
    spec::RemoveVariable(pool, spec::kWorkingFolderVariable);
    RETURN_IF_ERROR(KeepWorkingFiles(pool, spec, inputs));
    const std::string& image = spec::ImageOf(pool);
    const bool has_no_image = image.empty() || image == spec::kHostImage;
    on_host = on_host || has_no_image;
    if (!pool.python_package_spec().package_uris().empty() && !has_no_image &&
        !spec::IsPrebuiltImage(image))
      InstallByCommand({}, pool);
  }
  if (on_host) {
    inputs.Warnings().emplace_back(
        R"(Vertex has no image "host", so this job will fail there. --image names a real one.)");
  }
  return OkStatus();
}

}  // namespace

Status FitToVertex(const StateFolder& local, spec::AnyJob& job, Inputs& inputs) {
  RETURN_IF_ERROR(CheckSearchForVertex(job, inputs));
  std::ranges::move(spec::DropMlEngineRules(job), std::back_inserter(inputs.Warnings()));
  WarnOfLimits(job, inputs);
  for (vertex::CustomJobSpec* spec : job.Specs()) RETURN_IF_ERROR(FitSpec(local, *spec, inputs));
  return OkStatus();
}

void WarnOfLimits(const spec::AnyJob& job, Inputs& inputs) {
  if (const auto limits = spec::LimitsOf(job.common.job_spec()); !limits.ok() || limits->empty())
    return;
  inputs.Warnings().emplace_back(
      "Vertex's controller knows no limits, so they only sort the results. Make the reward fall "
      "with the cost too, as cloud_nas_utils.compute_reward does.");
}

bool HasInputs(spec::AnyJob job) { return !InputsOf(*job.common.mutable_job_spec()).empty(); }

StatusOr<int> CopyInputs(spec::AnyJob job, client::StorageClient& from, client::StorageClient& to) {
  int count = 0;
  std::set<std::string> seen;
  for (Strings pending = InputsOf(*job.common.mutable_job_spec()); !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    ASSIGN_OR_RETURN(const resource::ObjectUri uri, resource::ParseObjectUri("gs://" + name));
    if (!seen.insert(name).second || to.Stat(uri).ok()) continue;
    const Status copied = CopyOne(uri, from, to, pending);
    count += copied.ok() ? 1 : 0;
    // It may be a folder.
    RETURN_IF_ERROR(!absl::IsNotFound(copied)
                        ? copied
                        : from.List(uri.bucket, {.prefix = uri.object + "/", .recursive = true},
                                    [&](const client::ObjectSummary& object) {
                                      pending.push_back(JoinPath(uri.bucket, object.name));
                                      return OkStatus();
                                    }));
  }
  return count;
}

}  // namespace shunter::launcher
