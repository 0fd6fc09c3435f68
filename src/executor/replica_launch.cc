#include "executor/replica_launch.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <filesystem>

#include "executor/python_environment.h"
#include "supervisor/log_file.h"
#include "supervisor/supervisor.h"

namespace shunter::executor {

using supervisor::ReplicaStatus;

StatusOr<Strings> PrepareSupervisor(const Gang& gang, const Replica& replica,
                                    const LaunchSite& site) {
  const std::string scratch = Format("{}/{}", site.folder.Scratch(), replica.name);
  supervisor::ReplicaPlan plan{
      .name = replica.name,
      .command = replica.command,
      .environment = replica.environment,
      .working_folder = replica.working_folder,
      .restart_limit = replica.restart_limit,
      .log_file = LogOf(gang, site.folder, replica.name),
      .status_file = site.folder.StatusOf(replica.name),
      .stop_file = site.folder.Stop(),
      .buckets_folder = site.gcs_substitute.empty() ? "/gcs" : site.gcs_substitute,
      .wants_gpus = replica.resources.gpus > 0};
  if (gang.allows_shells) {
    plan.shells_folder = site.folder.ShellsOf(replica.name);
    RETURN_IF_ERROR(MakeFolders(plan.shells_folder));
  }
  // A folder that replicas share is cleared only by the first, whose end is the gang's.
  const Replica& first = gang.replicas.front();
  if (replica.name == first.name || replica.working_folder != first.working_folder ||
      replica.working_folder.empty() || !replica.image.empty()) {
    plan.rescue_folder = Format("{}/{}.{}", gang.rescue_folder, site.folder.Id(), replica.name);
  }
  if (plan.working_folder.empty()) {
    plan.working_folder = scratch;
    RETURN_IF_ERROR(MakeFolders(scratch));
  }
  if (replica.python.disposable) {
    plan.command = InDisposablePython(site.program, scratch + ".python", plan.command);
  } else if (!replica.python.packages.empty()) {
    plan.command =
        WithPackages(site.program, site.environments_folder, replica.python.packages, plan.command);
  }
  if (!replica.library_folder.empty()) {
    std::string& path = plan.environment["LD_LIBRARY_PATH"];
    path += (path.empty() ? "" : ":") + replica.library_folder;
  }
  const auto complete = [&](std::string& text) {
    if (!site.gcs_substitute.empty()) text = WithRealBucketPaths(text, site.gcs_substitute);
    text = FillIn(text, *site.values);
  };
  for (std::string& word : plan.command) complete(word);
  for (auto& [name, value] : plan.environment) {
    if (value.starts_with(SharedStart()))
      value.replace(0, SharedStart().size(), Lookup(gang.shared_starts, name));
    complete(value);
  }
  RETURN_IF_ERROR(WriteFile(scratch + ".json", supervisor::SerializePlan(plan)));
  return Strings{site.program, "replica", scratch + ".json"};
}

Status WriteGangFiles(const StringMap& files, const StringMap& values) {
  const std::string folder = Lookup(values, FilesFolder());
  RETURN_IF_ERROR(MakeFolders(folder));
  for (const auto& [name, content] : files) {
    const std::string path = Format("{}/{}", folder, name);
    if (Contains(name, "/")) RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
    RETURN_IF_ERROR(WriteFile(path, FillIn(content, values)));
  }
  return OkStatus();
}

StatusOr<std::string> SubstituteForGcs(const std::string& buckets_folder, Strings& notices) {
  if (std::error_code error; std::filesystem::equivalent("/gcs", buckets_folder, error)) return "";
  notices.push_back(Format(
      "This machine cannot make a sandbox, so there is no /gcs. Paths under it in arguments and "
      "variables now lead to {}; those in code do not. `shunter doctor` says how to mend this.",
      buckets_folder));
  // The path goes into shell scripts too, so one that would need quotes is given another name.
  if (ShellQuoted(buckets_folder) == buckets_folder) return buckets_folder;
  if (chdir(buckets_folder.c_str()) != 0) return SystemError("Cannot enter {}", buckets_folder);
  return Format("/proc/{}/cwd", getpid());
}

std::string WithRealBucketPaths(std::string_view text, const std::string& buckets_folder) {
  constexpr std::string_view kMount = "/gcs/";
  std::string result;
  for (size_t at = text.find(kMount); at != std::string_view::npos; at = text.find(kMount)) {
    result += text.substr(0, at);
    const char before = result.empty() ? ' ' : result.back();
    const bool inside_a_path = absl::ascii_isalnum(before) || Contains("._-/~", {&before, 1});
    result += inside_a_path ? std::string(kMount) : buckets_folder + "/";
    text.remove_prefix(at + kMount.size());
  }
  return result.append(text);
}

std::string LogOf(const Gang& gang, const AttemptFolder& folder, std::string_view replica) {
  return Format("{}/{}", gang.log_folder, LogFileName(folder.Id(), replica));
}

Status Warn(const std::string& log_file, const Strings& notices) {
  if (notices.empty()) return OkStatus();
  ASSIGN_OR_RETURN(auto log, supervisor::LogWriter::Open(log_file));
  return log.Write(supervisor::LogStream::kWarning, Join(notices, "\n"));
}

Status RecordEndOf(const AttemptFolder& folder, const std::string& replica,
                   const supervisor::Exit& exit) {
  ReplicaStatus status = supervisor::ReadStatus(folder.StatusOf(replica)).value_or(ReplicaStatus());
  if (status.phase == ReplicaStatus::Phase::kEnded) return OkStatus();
  status.phase = ReplicaStatus::Phase::kEnded;
  status.end_time = NowNanos();
  status.exit = exit;
  status.stopped = Exists(folder.Stop());
  return supervisor::AppendStatus(folder.StatusOf(replica), status);
}

}  // namespace shunter::executor
