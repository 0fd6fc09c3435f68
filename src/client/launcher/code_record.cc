#include "client/launcher/code_record.h"

#include <algorithm>
#include <set>

#include "api/spec/rerun.h"
#include "base/file.h"
#include "client/launcher/git.h"
#include "client/launcher/never_packaged.h"
#include "client/launcher/project_root.h"
#include "client/launcher/source_tree.h"
#include "node/code_snapshot.h"

namespace shunter::launcher {
namespace {

// Each file is a mount in each trial.
constexpr size_t kMaxSnapshotFiles = 10'000;
constexpr int64_t kLargestSnapshot = 100'000'000;
constexpr int64_t kLargestSourceFile = 2'000'000;

bool HasEnding(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](auto ending) { return name.ends_with(ending); });
}

bool IsProgram(std::string_view name) {
  return HasEnding(name, {".py", ".pyx", ".sh", ".bash", ".R", ".jl", ".lua", ".pl", "Makefile"});
}

bool MayBeSettings(std::string_view name) {
  return HasEnding(name, {".yaml", ".yml", ".toml", ".gin", ".ini", ".cfg", ".jsonnet", ".json"});
}

// Tells a project's code from its data and from the output of earlier runs, which is often YAML and
// JSON too.
class CodeFilter {
 public:
  CodeFilter(const std::string& root, const std::string& folder, const Strings& command)
      : tracked_(TrackedFiles(root).value_or(Strings())) {
    for (const std::string& word : command) {
      const std::string given(Contains(word, "=") ? Cut(word, "=").second : word);
      const std::string path =
          AbsolutePath(given.starts_with('/') ? given : JoinPath(folder, given));
      const bool is_code = IsProgram(path) || MayBeSettings(path) || &word == command.data();
      if (is_code && path.starts_with(root + "/") && Exists(path) && !IsFolder(path))
        named_.insert(path.substr(root.size() + 1));
    }
  }

  const std::set<std::string>& Named() const { return named_; }

  bool operator()(const std::string& name) const {
    if (IsProgram(name)) return true;
    if (!MayBeSettings(name)) return false;
    const std::string folders = "/" + name.substr(0, name.rfind('/') + 1);
    if (Contains(folders, "/conf") || Contains(folders, "/cfg")) return true;
    if (name.ends_with(".json") && !Contains(name, "conf")) return false;
    return folders == "/" || std::ranges::binary_search(tracked_, name);
  }

 private:
  Strings tracked_;
  std::set<std::string> named_;
};

StatusOr<Members> CodeIn(const std::string& root, const std::string& folder,
                         const Strings& command) {
  const CodeFilter filter(root, folder, command);
  // They are about what a package leaves out, and here the trial still finds all that.
  Strings unheard;
  ASSIGN_OR_RETURN(Members files,
                   CollectFiles(root, IsCrowded(root) ? Reach::kScripts : Reach::kProject, unheard,
                                std::cref(filter)));
  for (const std::string& name : filter.Named()) {
    if (std::ranges::count(files, name, &Member::name) > 0) continue;
    ASSIGN_OR_RETURN(files.emplace_back(), Member::OfFile(name, JoinPath(root, name)));
  }
  std::erase_if(files, [](const Member& file) {
    return file.size > kLargestSourceFile || IsCredentialFile(file);
  });
  if (files.size() <= kMaxSnapshotFiles && SizeOf(files) <= kLargestSnapshot) return files;
  return InvalidArgument(
      "A search keeps a copy of the code in {}, and that is over {} files or {}. List what it does "
      "not run in .gitignore or .gcloudignore.",
      root, kMaxSnapshotFiles, SizeText(kLargestSnapshot));
}

// Returns its path in a replica, or "" if there is no code.
StatusOr<std::string> AddSnapshot(const std::string& folder, const Strings& command,
                                  Inputs& inputs) {
  node::CodeSnapshot snapshot{.root = ProjectAround(folder)};
  ASSIGN_OR_RETURN(const Members files, CodeIn(snapshot.root, folder, command));
  if (files.empty()) return "";
  for (const Member& file : files) {
    ASSIGN_OR_RETURN(std::string content, ReadFile(file.path));
    snapshot.files.push_back({.name = file.name,
                              .content = std::move(content),
                              .modified = file.modified,
                              .executable = file.executable,
                              .is_settings = MayBeSettings(file.name)});
  }
  return inputs.AddText("snapshot.cbor", "the code in " + snapshot.root, snapshot.Serialize());
}

}  // namespace

void RecordRevision(const std::string& folder, spec::AnyJob& job, Inputs& inputs) {
  spec::ForgetRevision(job);
  auto& labels = *job.common.mutable_labels();
  const StatusOr<Revision> revision = RevisionOf(folder);
  if (!revision.ok()) {
    inputs.Warnings().push_back("The job cannot record its commit: " +
                                MessageOf(revision.status()));
  } else if (!revision->commit.empty()) {
    labels[std::string(spec::kCommitLabel)] = revision->commit;
    labels[std::string(spec::kDirtyLabel)] = revision->dirty ? "true" : "false";
  }
}

Status RecordWorkingFolder(spec::AnyJob& job, Inputs& inputs) {
  auto& pools = *job.common.mutable_job_spec()->mutable_worker_pool_specs();
  if (pools.empty() || !pools[0].has_container_spec()) return OkStatus();
  const std::string given = spec::VariableOf(pools[0], spec::kWorkingFolderVariable);
  if (!given.starts_with('/') || !IsFolder(given)) return OkStatus();
  const std::string folder = AbsolutePath(given);
  RecordRevision(folder, job, inputs);
  ASSIGN_OR_RETURN(const std::string path,
                   job.tuning ? AddSnapshot(folder, spec::CommandOf(pools[0]), inputs) : "");
  for (vertex::CustomJobSpec* stage : job.Specs()) {
    for (vertex::WorkerPoolSpec& pool : *stage->mutable_worker_pool_specs()) {
      if (!spec::RunsCode(pool)) continue;
      spec::RemoveVariable(pool, node::kSnapshotVariable);
      if (!path.empty()) spec::SetVariable(pool, node::kSnapshotVariable, path);
    }
  }
  return OkStatus();
}

}  // namespace shunter::launcher
