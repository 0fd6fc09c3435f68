#include "executor/ray/ray_cluster.h"

#include <algorithm>

#include "base/process.h"
#include "executor/ray/ray_programs.h"
#include "net/socket.h"

namespace shunter::executor {
namespace {

// The port lasts, since the machines that have joined look for the head there.
Status ChooseHeadPort(const StatusOr<RayNode>& last, RayNode& head) {
  Endpoint endpoint = Endpoint::Parse(head.head).value_or(Endpoint());
  if (endpoint.port == 0 && last.ok())
    endpoint.port = Endpoint::Parse(last->head).value_or(Endpoint()).port;
  const StatusOr<Fd> trial = ListenOn({.port = endpoint.port});
  if (!trial.ok()) {
    return FailedPrecondition(
        "Ray's head cannot have its port. {} Free it, or set ray.port in the configuration and "
        "join the machines again.",
        MessageOf(trial.status()));
  }
  endpoint.port = LocalEndpoint(trial->Get()).port;
  head.head = endpoint.Text();
  return OkStatus();
}

StatusOr<RayNode> StartOrAdoptHead(const RayCluster::Options& options) {
  StatusOr<RayNode> last = LoadRayNode(options.folder);
  if (last.ok() && !last->is_head) {
    return FailedPrecondition(
        "This machine has joined the service at {}. Run `shunter leave`, or give this service "
        "another --state.",
        Cut(last->head, ":").first);
  }
  if (FindRayNode(options.folder)) return last;
  RETURN_IF_ERROR(RayVersion().status());
  RETURN_IF_ERROR(EnsureRayKeys(options.folder).status());
  ASSIGN_OR_RETURN(RayNode head, options.head());
  RETURN_IF_ERROR(ChooseHeadPort(last, head));
  RETURN_IF_ERROR(StartRayNode(options.folder, head));
  return head;
}

}  // namespace

StatusOr<std::unique_ptr<RayCluster>> RayCluster::Open(Options options) {
  RayDriver::Options driver{.folder = options.folder,
                            .address = options.address,
                            .name_space = "shunter-" + options.service_id,
                            .environment = CurrentEnvironment()};
  if (options.address.empty()) {
    ASSIGN_OR_RETURN(const RayNode head, StartOrAdoptHead(options));
    driver.address = head.head;
    driver.own_address = head.address;
    driver.environment = RayVariables(options.folder);
    // The head is on this machine, and only a new driver can reach one that has started again.
    driver.environment["RAY_gcs_rpc_server_reconnect_timeout_s"] = "10";
  }
  return std::unique_ptr<RayCluster>(new RayCluster(std::move(options), std::move(driver)));
}

RayCluster::RayCluster(Options options, RayDriver::Options driver)
    : options_(std::move(options)),
      driver_(std::move(driver)),
      machines_(MachinesIn(JsonField(
          ParseJsonObject(ReadFile(options_.folder.Machines()).value_or("")).value_or(Json()),
          "machines"))),
      watcher_([this] {
        for (Nanos pause = 0; !quit_.WaitUntil(NowNanos() + pause); pause = kSecond)
          AskForMachines().IgnoreError();
      }) {}

RayCluster::~RayCluster() {
  quit_.Notify();
  watcher_.join();
}

StatusOr<Json> RayCluster::Call(const Json& request) {
  const MutexLock turn(call_mutex_);
  ASSIGN_OR_RETURN(Json answer, driver_.Call(request));
  if (answer.contains("machines")) {
    const MutexLock lock(mutex_);
    LogIfError(Keep(MergeMachines(machines_, MachinesIn(answer["machines"]))));
  }
  return answer;
}

StatusOr<RayMachines> RayCluster::AskForMachines() {
  RETURN_IF_ERROR(Call({{"call", "machines"}}).status());
  return Machines();
}

RayMachines RayCluster::Machines() const {
  const MutexLock lock(mutex_);
  return machines_;
}

Status RayCluster::SetDraining(const std::string& name, bool draining) {
  RETURN_IF_ERROR(AskForMachines().status());
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const size_t index, IndexOf(name));
  RayMachines changed = machines_;
  changed[index].draining = draining;
  return Keep(std::move(changed));
}

Status RayCluster::Forget(const std::string& name) {
  RETURN_IF_ERROR(AskForMachines().status());
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const size_t index, IndexOf(name));
  if (machines_[index].alive)
    return FailedPrecondition("{} is not lost. Run `shunter leave` on it.", name);
  RayMachines changed = machines_;
  changed.erase(changed.begin() + static_cast<ptrdiff_t>(index));
  return Keep(std::move(changed));
}

StatusOr<size_t> RayCluster::IndexOf(const std::string& name) const {
  const auto found = std::ranges::find(machines_, name, &RayMachine::name);
  if (found != machines_.end()) return static_cast<size_t>(found - machines_.begin());
  return NotFound("There is no machine {}. `shunter machines` lists them.", Quoted(name));
}

Status RayCluster::Keep(RayMachines machines) {
  if (std::exchange(has_told_, true) && machines == machines_) return OkStatus();
  machines_ = std::move(machines);
  if (options_.on_machines) options_.on_machines(machines_);
  return ReplaceFile(options_.folder.Machines(),
                     DumpJson({{"machines", MachinesAsJson(machines_)}}),
                     Durability::kSurvivesPowerLoss);
}

Status StopRayHead(const RayFolder& folder) {
  const StatusOr<RayNode> node = LoadRayNode(folder);
  return node.ok() && node->is_head ? StopRayNode(folder) : OkStatus();
}

}  // namespace shunter::executor
