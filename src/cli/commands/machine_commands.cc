// `machines`, for a service on Ray, and `join` and `leave`, on each further machine.
#include <poll.h>

#include <array>
#include <csignal>

#include "base/process.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "client/local_service.h"
#include "client/logins.h"
#include "executor/ray/ray_programs.h"
#include "net/socket.h"
#include "server/ray_nodes.h"
#include "services/machines/joining.h"

namespace shunter::cli {
namespace {

struct JoinFlags {
  Strings url;
  std::string fingerprint;
  std::string roots_file;
  std::string name;
  std::string group;
  std::string gpus;
  bool foreground = false;
};

StatusOr<Json> AskAboutMachines(Context& context, const std::string& method,
                                const std::string& verb, const std::string& body = "") {
  if (context.IsVertex()) return context.RequireLocal();
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  return connection->Call(method, "/shunter/v1/machines" + verb, body);
}

StatusOr<int> ListMachines(Context& context) {
  ASSIGN_OR_RETURN(const Json answer, AskAboutMachines(context, "GET", ""));
  const Json& list = JsonField(answer, "machines");
  std::vector<Strings> rows = {
      {"NAME", "STATE", "GROUP", "ADDRESS", "CPUS", "MEMORY", "GPUS", "REPLICAS"}};
  for (const Json& machine : list) {
    const std::string gpus =
        Format("{} {}", JsonInt(machine, "gpus"), JsonString(machine, "gpuModel"));
    rows.push_back({JsonString(machine, "name"), JsonString(machine, "state"),
                    JsonString(machine, "group"), JsonString(machine, "address"),
                    std::to_string(JsonInt(machine, "cpus")),
                    Format("{} GiB", JsonInt(machine, "memoryMib") / 1024), std::string(Trim(gpus)),
                    std::to_string(JsonInt(machine, "replicas"))});
  }
  RETURN_IF_ERROR(context.Flags().json ? Print(DumpJson(list, 2)) : PrintTable(rows));
  return kExitSuccess;
}

StatusOr<int> PrintJoinLine(Context& context) {
  ASSIGN_OR_RETURN(const Json answer, AskAboutMachines(context, "POST", ":invite"));
  RETURN_IF_ERROR(
      Print(context.Flags().json ? DumpJson(answer, 2) : JsonString(answer, "command")));
  Notice(
      "Run it on each new machine within an hour. Its holder can run any code on all of the "
      "machines.");
  return kExitSuccess;
}

StatusOr<int> ChangeMachine(Context& context, const std::string& change, const std::string& name) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  ASSIGN_OR_RETURN(
      const Json answer,
      AskAboutMachines(context, "POST", ":change", DumpJson({{"name", name}, {"change", change}})));
  if (change == "drain") {
    Notice(Format("{} takes no new jobs, and has {} left.", name,
                  Counted(JsonInt(answer, "replicas"), "replica")));
  }
  return kExitSuccess;
}

// The token is never an argument, which other users would see.
StatusOr<client::Login> LoginToJoin(const JoinFlags& flags) {
  ASSIGN_OR_RETURN(client::Login login,
                   client::LoginTo(Join(flags.url, " "), flags.fingerprint, flags.roots_file));
  login.token = GetEnv(machines::kJoinTokenVariable);
  if (login.token.starts_with("join.") &&
      login.token.find_first_not_of("join.0123456789abcdef") == std::string::npos)
    return login;
  return InvalidArgument(
      "{} holds no join token. Run the whole line that `shunter serve` or `shunter machines add` "
      "prints.",
      machines::kJoinTokenVariable);
}

// As the flags say, or else as it was when it last joined.
StatusOr<executor::RayNode> NodeToJoin(Context& context, const JoinFlags& flags,
                                       const StatusOr<executor::RayNode>& last) {
  ASSIGN_OR_RETURN(const Config* settings, context.Settings());
  Config config = *settings;
  const bool again = flags.url.empty() && last.ok();
  if (!flags.gpus.empty()) {
    const Strings gpus = Split(flags.gpus, ',');
    config.mutable_gpus()->Assign(gpus.begin(), gpus.end());
  }
  ASSIGN_OR_RETURN(const executor::RayNode own, server::OwnRayNode(config));
  executor::RayNode node = again ? *last : own;
  if (!flags.gpus.empty()) {
    node.gpus = own.gpus;
    node.gpu_model = own.gpu_model;
    node.gpus_on_trust = own.gpus_on_trust;
  }
  if (!flags.name.empty()) node.name = flags.name;
  if (!flags.group.empty()) node.group = flags.group;
  RETURN_IF_ERROR(executor::CheckMachineName("machine", node.name));
  RETURN_IF_ERROR(executor::CheckMachineName("group", node.group));
  return node;
}

Status FetchRayKeys(const JoinFlags& flags, const executor::RayFolder& folder,
                    executor::RayNode& node) {
  ASSIGN_OR_RETURN(const client::Login login, LoginToJoin(flags));
  ASSIGN_OR_RETURN(const std::string version, executor::RayVersion());
  ASSIGN_OR_RETURN(const Json answer, client::TeamConnection(login).Call(
                                          "POST", "/shunter/v1/machines:join",
                                          DumpJson({{"name", node.name}, {"version", version}})));
  node.head = JsonString(answer, "head");
  node.lost_after_seconds = JsonInt(answer, "lostAfterSeconds");
  return executor::StoreRayKeys(folder, executor::RayKeys::FromJson(JsonField(answer, "keys")));
}

// Until SIGTERM or SIGINT, for a service manager.
StatusOr<int> StayJoined(const executor::RayFolder& folder, const Fd& signals) {
  if (const std::optional<Fd> keeper = executor::FindRayNode(folder)) {
    std::array<pollfd, 2> either = {
        {{.fd = signals.Get(), .events = POLLIN}, {.fd = keeper->Get(), .events = POLLIN}}};
    while (poll(either.data(), either.size(), -1) < 0 && errno == EINTR) continue;
  }
  RETURN_IF_ERROR(executor::StopRayNode(folder));
  return kExitSuccess;
}

StatusOr<int> JoinService(Context& context, const JoinFlags& flags) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  const executor::RayFolder folder(context.State());
  const StatusOr<executor::RayNode> last = executor::LoadRayNode(folder);
  if (last.ok() && last->is_head) {
    return FailedPrecondition(
        "{} belongs to a service on Ray, whose machine needs no joining. To join another service, "
        "give another --state.",
        context.State().Path());
  }
  if (executor::FindRayNode(folder))
    return AlreadyExists("This machine has already joined. `shunter leave` takes it out.");
  if (flags.url.empty() && !last.ok()) {
    return InvalidArgument(
        "This machine has not joined before. Run the line that `shunter machines add` prints.");
  }
  ASSIGN_OR_RETURN(executor::RayNode node, NodeToJoin(context, flags, last));
  RETURN_IF_ERROR(client::PrepareStateFolder(context.State()));
  if (!flags.url.empty()) RETURN_IF_ERROR(FetchRayKeys(flags, folder, node));

  // Ray would try for minutes, and say less.
  const StatusOr<Fd> way = ConnectTcp(Endpoint::Parse(node.head).value_or(Endpoint()));
  if (!way.ok()) {
    return FailedPrecondition(
        "Ray's head cannot be reached. {} The service must be running, and the machines must reach "
        "each other on all ports. If it has another address, set `advertise` in its configuration.",
        MessageOf(way.status()));
  }
  node.address = LocalEndpoint(way->Get()).host;
  Fd signals;
  if (flags.foreground) {
    ASSIGN_OR_RETURN(signals, ReceiveSignals({SIGTERM, SIGINT}));
  }
  RETURN_IF_ERROR(executor::StartRayNode(folder, node));
  Notice(Format("Joined as {}, in the group {}, with {}. `shunter leave` takes it out.", node.name,
                node.group, Counted(std::ssize(node.gpus), "GPU")));
  if (flags.foreground) return StayJoined(folder, signals);
  return kExitSuccess;
}

StatusOr<int> LeaveService(Context& context, bool now) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  const executor::RayFolder folder(context.State());
  const StatusOr<executor::RayNode> node = executor::LoadRayNode(folder);
  if (!node.ok()) return FailedPrecondition("This machine has joined no service.");
  if (node->is_head) {
    return FailedPrecondition(
        "This is the service's own machine. `shunter machines drain {}` keeps jobs off it.",
        node->name);
  }
  if (!now && absl::IsUnavailable(TryLock(folder.BusyLock()).status())) {
    return FailedPrecondition(
        "Replicas are running here. Have an administrator run `shunter machines drain {}` and let "
        "them end, or give --now to have their jobs start again elsewhere.",
        node->name);
  }
  RETURN_IF_ERROR(executor::StopRayNode(folder));
  for (const std::string& file : {folder.Keys(), folder.Token(), folder.Authority(),
                                  folder.Certificate(), folder.CertificateKey(), folder.Node()}) {
    RETURN_IF_ERROR(RemoveTree(file));
  }
  Notice(Format("{} has left.", node->name));
  return kExitSuccess;
}

}  // namespace

void AddMachineCommands(const Command& top) {
  const Command all =
      top.Subcommand("machines", "List and manage the machines of a service on Ray");
  all.Runs(ListMachines);
  all.Subcommand("list", "List the machines").Runs(ListMachines);
  all.Subcommand("add", "Print the line that joins a machine").Runs(PrintJoinLine);
  const auto name = std::make_shared<std::string>();
  const auto add_change = [&](const std::string& change, const std::string& help) {
    const Command command = all.Subcommand(change, help);
    command.Add("NAME", *name, "The machine");
    command.Runs(
        [name, change](Context& context) { return ChangeMachine(context, change, *name); });
  };
  add_change("drain", "Give a machine no new jobs; its running ones go on");
  add_change("resume", "Give a drained machine jobs again");
  add_change("forget", "Take a lost machine off the list");

  const Command join = top.Subcommand("join", "Add this machine and its GPUs to a service on Ray");
  const auto flags = std::make_shared<JoinFlags>();
  join.Optional("URL", flags->url,
                "https://HOST:PORT, with SHUNTER_JOIN_TOKEN set (default: join as last time)");
  join.Add("--fingerprint", flags->fingerprint, "Trust the certificate with this key",
           "sha256//...");
  join.Add("--ca-file", flags->roots_file, "Trust these roots", "FILE");
  join.Add("--name", flags->name, "The machine's name (default: its host name)", "NAME");
  join.Add("--group", flags->group, "Its group, which persistentResourceId picks", "NAME");
  join.Add("--gpus", flags->gpus, "The GPUs to offer, as in 0,1 (default: all)", "LIST");
  join.Add("--foreground", flags->foreground, "Stay, and take the machine out on SIGTERM");
  join.Runs([flags](Context& context) { return JoinService(context, *flags); });

  const Command leave =
      top.Subcommand("leave", "Take this machine out of the service that it joined");
  const auto now = std::make_shared<bool>();
  leave.Add("--now", *now, "Stop its replicas; their jobs start again elsewhere");
  leave.Runs([now](Context& context) { return LeaveService(context, *now); });
}

}  // namespace shunter::cli
