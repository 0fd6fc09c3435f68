#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "api/spec/config.h"
#include "api/store/database_file.h"
#include "base/json.h"
#include "base/process.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "client/local_service.h"
#include "net/http/client.h"
#include "node/confinement/confined_root.h"
#include "node/sandbox/private_network.h"
#include "node/sandbox/sandbox.h"
#include "node/sandbox/try_in_child.h"
#include "server/executors.h"
#include "server/ray_nodes.h"
#include "services/jobs/gpu_inventory.h"

namespace shunter::cli {
namespace {

constexpr std::string_view kOk = "ok";
// Jobs run, but less like on Vertex.
constexpr std::string_view kLimited = "warning";
// Jobs do not run.
constexpr std::string_view kBroken = "problem";

struct Finding {
  Finding(std::string about, std::string_view how_bad, std::string text)
      : subject(std::move(about)), level(how_bad), detail(std::move(text)) {}

  std::string subject;
  std::string_view level;
  std::string detail;
};

Finding Judged(std::string subject, const Status& status, std::string_view level_if_not,
               std::string_view good, std::string_view cure = "") {
  if (status.ok()) return {std::move(subject), kOk, std::string(good)};
  return {std::move(subject), level_if_not,
          std::string(Trim(Format("{} {}", MessageOf(status), cure)))};
}

Finding CheckKernel() {
  utsname names{};
  uname(&names);
  const Strings parts = Split(std::string(names.release) + "..", '.');
  const bool recent = std::pair(ParseInt(parts[0]).value_or(0), ParseInt(parts[1]).value_or(0)) >=
                      std::pair<int64_t, int64_t>(5, 10);
  return Judged("kernel",
                recent ? OkStatus() : FailedPrecondition("Linux {} is too old.", names.release),
                kBroken, Format("Linux {}", names.release), "shunter needs 5.10 or later.");
}

Finding CheckStateFolder(const StateFolder& state) {
  std::string nearest = state.Path();
  while (!Exists(nearest) && nearest != "/") nearest = ParentOf(nearest);
  struct statvfs disk{};
  const bool usable = IsFolder(nearest) && access(nearest.c_str(), W_OK) == 0 &&
                      statvfs(nearest.c_str(), &disk) == 0;
  const uint64_t free_gibibytes = (disk.f_bavail * disk.f_frsize) >> 30U;
  if (usable && free_gibibytes == 0)
    return {"state folder", kLimited,
            Format("{} has less than 1 GiB free. Free some space.", state.Path())};
  return Judged("state folder",
                usable ? OkStatus() : PermissionDenied("Cannot write to {}.", nearest), kBroken,
                Format("{}, {} GiB free, service {}", state.Path(), free_gibibytes,
                       client::FindService(state) ? "running" : "not running"),
                "Grant write access, or set --state.");
}

Status AskForHealth(const StateFolder& state) {
  const Nanos deadline = NowNanos() + 20 * kSecond;
  const auto answer =
      http::Client(state.Socket()).Send({.url = "http://localhost/healthz", .give_up = [&] {
                                           return NowNanos() > deadline;
                                         }});
  if (!answer.ok()) return Unavailable("It does not answer.");
  if (answer->status == 200) return OkStatus();
  return Unavailable("{}", JsonString(ParseJsonObject(answer->body).value_or(Json()), "status"));
}

Status TryNetwork(bool with_outside) {
  return node::TryInChild([&] {
    StatusOr<node::PrivateNetwork> network = node::PrivateNetwork::Create(1);
    return network.ok() && with_outside ? network->ConnectToOutside() : network.status();
  });
}

std::string HowToAllowUserNamespaces() {
  // Ubuntu has this on since 23.10.
  if (ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").value_or("") != "1\n")
    return "Allow user namespaces.";
  return "AppArmor restricts user namespaces here: run `sudo sysctl "
         "kernel.apparmor_restrict_unprivileged_userns=0`, and keep that in /etc/sysctl.d.";
}

void CheckIsolation(const StateFolder& state, std::vector<Finding>& findings) {
  const node::IsolationProbe probe = node::ProbeIsolation("/dev");
  if (probe.isolation == node::Isolation::kNone) {
    findings.emplace_back(
        "sandbox", kLimited,
        Format("None, so replicas have no /gcs and no names of their own: {}. "
               "Install bubblewrap. {} Or have an administrator run `ln -s {} /gcs`.",
               probe.obstacle, HowToAllowUserNamespaces(), ShellQuoted(state.Buckets())));
    struct statvfs memory{};
    const uint64_t mebibytes =
        statvfs("/dev/shm", &memory) == 0 ? (memory.f_blocks * memory.f_frsize) >> 20U : 0;
    findings.push_back(
        Judged("/dev/shm",
               mebibytes > 64 ? OkStatus()
                              : OutOfRange("It holds {} MiB and cannot be replaced.", mebibytes),
               kLimited, Format("the machine's own, {} MiB", mebibytes),
               "Data loaders die of that: enlarge it, in Docker with --shm-size."));
    return;
  }
  findings.emplace_back("sandbox", kOk, "bubblewrap gives each replica /gcs and a large /dev/shm");
  const Status network = TryNetwork(/*with_outside=*/false);
  findings.push_back(Judged(
      "private network", network, kLimited, "each replica of a distributed job has its own name",
      "Replicas get ports on 127.0.0.1 instead. " + HowToAllowUserNamespaces()));
  if (!network.ok()) return;
  findings.push_back(Judged("way out of it", TryNetwork(/*with_outside=*/true), kLimited,
                            "through slirp4netns",
                            "Distributed jobs reach other machines by HTTPS only. Install "
                            "slirp4netns and open /dev/net/tun, or use --network host."));
}

Finding CheckMembersJobs(const Config& config) {
  const Status possible = node::CheckCanConfine();
  if (!possible.ok() && config.members().trust()) {
    return {"members' jobs", kLimited,
            "They are trusted, and cannot be isolated here, so they see all that you do. Install "
            "bubblewrap. " +
                HowToAllowUserNamespaces()};
  }
  return Judged("members' jobs", possible, kLimited,
                "each sees only this machine's software, the buckets and its own files",
                "Until then, a team's `host` jobs are refused here.");
}

void CheckPython(std::vector<Finding>& findings) {
  const StatusOr<Captured> run =
      Capture({.command = {"python3", "-c",
                           "import importlib.util as u, sys\n"
                           "print(sys.executable, *[m for m in ('pip', 'ensurepip') "
                           "if u.find_spec(m)], '', sep='\\n')"},
               .working_folder = "/"});
  if (!run.ok() || run->exit_code != 0) {
    findings.emplace_back("python3", kLimited,
                          "It is not on PATH, so Python packages cannot run. Install it.");
    return;
  }
  const auto has = [&](std::string_view name) {
    return Contains(run->output, Format("\n{}\n", name));
  };
  findings.push_back(Judged(
      "python3", has("pip") || has("ensurepip") ? OkStatus() : NotFound("It has no pip."), kLimited,
      Cut(run->output, "\n").first, "Python packages cannot be installed: install python3-pip."));
}

void CheckEngine(const StateFolder& state, Config config, std::vector<Finding>& findings) {
  config.set_executor(server::ChosenExecutor(state, config, ""));
  if (config.executor() == spec::kProcessExecutor) return;
  const bool needed = config.executor() != spec::kAutoExecutor;
  const StatusOr<std::string> offer = server::DescribeEngine(state, config);
  findings.push_back(Judged(needed ? "executor" : "containers", offer.status(),
                            needed ? kBroken : kLimited, offer.value_or("")));
  if (config.executor() == spec::kRayExecutor)
    findings.push_back(Judged("gcsfuse", server::CheckGcsfuse(), kLimited, "it is on PATH"));
}

void CheckOwnGpus(const StateFolder& state, Config config, std::vector<Finding>& findings) {
  // On Ray this machine takes jobs too, and a job waits for the GPUs that it asks for.
  const bool on_ray = server::ChosenExecutor(state, config, "") == spec::kRayExecutor;
  if (on_ray) config.clear_executor();
  const jobs::GpuInventory found = jobs::FindGpus(config);
  const char* none = on_ray ? "none on this machine" : "none; jobs that ask for them run without";
  findings.push_back(
      Judged("GPUs", found.fault, kLimited, found.gpus.empty() ? none : Join(found.Ids(), ", ")));
}

StatusOr<int> Doctor(Context& context) {
  const StatusOr<const Config*> config = context.Settings();
  std::vector<Finding> findings = {
      CheckKernel(), CheckStateFolder(context.State()),
      Judged(
          "configuration", config.status(), kBroken,
          spec::ConfigPath() + (Exists(spec::ConfigPath()) ? "" : " (none; the defaults hold)"))};
  if (const std::string database = context.State().Database(); Exists(database)) {
    findings.push_back(
        Judged("store", store::CheckDatabase(database), kBroken, "every page of it is sound"));
  }
  CheckIsolation(context.State(), findings);
  findings.push_back(CheckMembersJobs(config.ok() ? **config : Config()));
  if (client::FindService(context.State())) {
    findings.push_back(Judged(
        "service", AskForHealth(context.State()), kBroken,
        "it can write to its store, and is following its jobs",
        Format("See {}. `shunter stop` ends it; its jobs go on.", context.State().ServiceLog())));
  }
  CheckOwnGpus(context.State(), config.ok() ? **config : Config(), findings);
  CheckPython(findings);
  if (config.ok()) CheckEngine(context.State(), **config, findings);

  Json all = Json::array();
  std::vector<Strings> rows;
  for (const auto& [subject, level, detail] : findings) {
    all.push_back({{"subject", subject}, {"level", level}, {"detail", detail}});
    rows.push_back({std::string(level), subject, ReplaceAll(detail, "\n", " ")});
  }
  RETURN_IF_ERROR(context.Flags().json ? Print(DumpJson(all, 2)) : PrintTable(rows));
  return std::ranges::count(findings, kBroken, &Finding::level) > 0 ? kExitFailure : kExitSuccess;
}

}  // namespace

void AddDoctorCommand(const Command& top) {
  top.Subcommand("doctor", "Show what this machine offers, what is missing and how to mend it")
      .Runs(Doctor);
}

}  // namespace shunter::cli
