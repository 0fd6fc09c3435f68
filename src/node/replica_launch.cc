#include "node/replica_launch.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "node/colon_free_path.h"
#include "node/python/python_environment.h"
#include "node/supervisor/log_file.h"
#include "node/supervisor/stop_rules.h"
#include "node/supervisor/supervisor.h"

namespace shunter::node {

namespace {

using supervisor::ReplicaStatus;

// Files are stamped by this clock, which is up to a tick behind the usual one.
Nanos FileClockNow() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return NanosOf(now);
}

// Also chooses the working folder.
void PlanWorkingFiles(const Gang& gang, const Replica& replica, const LaunchSite& site,
                      supervisor::ReplicaPlan& plan) {
  supervisor::WorkingFilesPlan& files = plan.files;
  files = {.attempt = site.folder.Id(),
           .own_folder = Format("{}/{}", gang.work_folder, replica.name),
           .kept_folder = Format("{}/{}/{}", site.buckets_folder, gang.kept_folder, replica.name)};
  const bool has_code = !replica.python.packages.empty();
  const std::string& asked = replica.working_folder;
  if (replica.serves_others) {
    plan.working_folder = "/";
  } else if (asked.empty() ||
             (plan.in_image && has_code && (asked == "/" || access(asked.c_str(), W_OK) != 0))) {
    plan.working_folder = files.folder = files.own_folder;
  } else if (!plan.in_image) {
    // The folder is the user's, so what the replica writes there stays there.
    if (has_code) files.folder = files.own_folder;
  } else if (!(asked + "/").starts_with("/gcs/")) {
    files.folder = asked;
    files.start_time = FileClockNow();
    files.home_folder = Lookup(replica.environment, "HOME");
    files.skipped = site.mount_points;
    // An image that names no working folder starts in its root, beside these.
    for (const char* system :
         {"/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib32", "/lib64", "/libx32", "/opt",
          "/proc", "/root", "/run", "/sbin", "/sys", "/tmp", "/usr", "/var"})
      files.skipped.emplace_back(system);
  }
  // A folder that replicas share is looked at only by the first, whose end is the gang's.
  const Replica& first = gang.replicas.front();
  plan.reports_stray_output =
      !replica.serves_others && (replica.name == first.name || asked != first.working_folder ||
                                 plan.working_folder == files.folder);
}

void PlanStopRules(const Gang& gang, const Replica& replica, const AttemptFolder& folder,
                   supervisor::ReplicaPlan& plan) {
  plan.stop_grace = gang.stop_grace;
  plan.timeout = gang.timeout;
  plan.deadline = gang.deadline;
  plan.has_peers = gang.replicas.size() > 1;
  const std::string& primary = gang.replicas.front().name;
  if (replica.name != primary) plan.primary_status_file = folder.StatusOf(primary);
  if (!replica.serves_others) return;
  for (const Replica& peer : gang.replicas) {
    if (!peer.serves_others) plan.served_status_files.push_back(folder.StatusOf(peer.name));
  }
}

}  // namespace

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
      .secrets = gang.secrets,
      .in_image = !replica.image.empty(),
      .buckets_folder = site.gcs_substitute.empty() ? "/gcs" : site.gcs_substitute,
      .wants_gpus = replica.resources.gpus > 0};
  if (gang.allows_shells) {
    plan.shells_folder = site.folder.ShellsOf(replica.name);
    RETURN_IF_ERROR(MakeFolders(plan.shells_folder));
  }
  PlanWorkingFiles(gang, replica, site, plan);
  PlanStopRules(gang, replica, site.folder, plan);
  if (!plan.in_image && !replica.serves_others) plan.python_changes_folder = scratch + ".changes";
  // The launcher's shunter_start.py adds to this list if it lays out code itself.
  if (!replica.serves_others) plan.environment["SHUNTER_CODE_LIST"] = plan.files.CodeListFile();
  if (replica.python.disposable) {
    plan.command = InDisposablePython(site.program, scratch + ".python", plan.command);
  } else if (!replica.python.packages.empty()) {
    const PackageFolders folders{.cache = site.environments_folder,
                                 .scratch = scratch + ".python",
                                 .own = plan.files.own_folder};
    plan.command = WithPackages(site.program, folders, replica.python.packages, plan.command);
  }
  if (!replica.library_folder.empty()) {
    ASSIGN_OR_RETURN(const std::string libraries, ColonFreePath(replica.library_folder));
    std::string& path = plan.environment["LD_LIBRARY_PATH"];
    path += (path.empty() ? "" : ":") + libraries;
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

Status CheckNotNeeded(const Replica& replica, const std::string& bucket, std::string_view reason) {
  const auto names_it = [path = Format("/gcs/{}/", bucket)](const std::string& text) {
    return Contains(ReplaceAll(text, " ", "/") + "/", path);
  };
  if (std::ranges::none_of(replica.command, names_it) &&
      std::ranges::none_of(replica.environment, names_it, &StringMap::value_type::second))
    return OkStatus();
  return FailedPrecondition(
      "The job reads /gcs/{0}, and that public bucket cannot be mounted. {1} Read gs://{0} with a "
      "storage client, or copy what the job needs to a bucket of your own.",
      bucket, reason);
}

Status RecordEndOf(const AttemptFolder& folder, const std::string& work_folder,
                   const std::string& replica, const supervisor::Exit& exit, Nanos grace) {
  ReplicaStatus status = supervisor::ReadStatus(folder.StatusOf(replica)).value_or(ReplicaStatus());
  if (status.phase == ReplicaStatus::Phase::kEnded) return OkStatus();
  status.phase = ReplicaStatus::Phase::kEnded;
  status.end_time = NowNanos();
  status.exit = exit;
  status.stopped = Exists(folder.Stop());
  LogIfError(supervisor::RequestStop(folder.Stop(), NowNanos() + grace));
  const auto files = supervisor::ReadWorkingFilesPlan(Format("{}/{}", work_folder, replica));
  if (std::string warning; files.ok() && files->attempt == folder.Id()) {
    LogIfError(supervisor::WorkingFiles(*files).Finish(warning));
    if (!warning.empty()) status.exit.detail += " " + warning;
  }
  return supervisor::AppendStatus(folder.StatusOf(replica), status);
}

}  // namespace shunter::node
