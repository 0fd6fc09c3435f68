#include "executor/container/container_engine.h"

#include <unistd.h>

#include <algorithm>
#include <future>

#include "executor/container/podman_gpus.h"
#include "node/agent/agent.h"
#include "node/agent/claims.h"
#include "node/agent/image_digest.h"

namespace shunter::executor {
namespace {

using supervisor::Exit;

constexpr std::string_view kLabel = "shunter.attempt";
constexpr size_t kMaxAtOnce = 8;

std::string NetworkOf(const node::AttemptSpec& spec) { return "shunter-" + spec.Id(); }

std::string ContainerOf(const node::AttemptSpec& spec, const node::Replica& replica) {
  return Format("shunter-{}-{}", spec.Id(), replica.name);
}

int64_t MachineMemoryMib() { return (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) >> 20U; }

// A replica whose machine the user chose runs out of memory where it would on Vertex, unless this
// machine does first. CPUs are limited only by a rule, since more of them change nothing but the
// speed.
Strings Limits(const node::Resources& resources) {
  const bool limited = resources.memory_is_limit && resources.memory_mib > 0 &&
                       resources.memory_mib < MachineMemoryMib();
  const std::string memory = Format("{}m", limited ? resources.memory_mib : MachineMemoryMib());
  Strings words = {"--shm-size", memory};
  if (limited) Append(words, {"--memory", memory, "--memory-swap", memory});
  if (resources.mapped && resources.cpus > 0 && resources.cpus < sysconf(_SC_NPROCESSORS_ONLN))
    Append(words, {"--cpus", std::to_string(resources.cpus)});
  return words;
}

}  // namespace

Status ContainerEngine::CheckSetup() {
  if (IsInstalled(program_)) return OkStatus();
  return FailedPrecondition("Containers need podman or docker, and {} is not on PATH.", program_);
}

StatusOr<std::string> ContainerEngine::Describe() {
  ASSIGN_OR_RETURN(
      const ToolResult result,
      tool_.Require(program_ + " does not work",
                    {.command = {"info", "--format",
                                 tool_.IsPodman() ? "{{.Version.Version}}" : "{{.ServerVersion}}"},
                     .patience = 20 * kSecond}));
  if (Trim(result.output).empty()) return Unavailable("{}", result.Complaint());
  return Format("{} {}", program_, Trim(result.output));
}

void ContainerEngine::Adapt(node::AttemptSpec& spec) const {
  // A network takes longer to make than all the rest, and one replica has nobody to meet.
  const bool apart = spec.gang.replicas.size() > 1 && !spec.gang.host_network;
  spec.addressing = apart ? node::Addressing::kNames : node::Addressing::kLoopback;
}

Status ContainerEngine::MakeNetwork(const node::AttemptSpec& spec) {
  Strings command = {"network", "create", "--label", Format("{}={}", kLabel, spec.Id())};
  // The agents write the names into /etc/hosts, where they are known before a peer has started.
  if (tool_.IsPodman()) command.emplace_back("--disable-dns");
  command.push_back(NetworkOf(spec));
  ASSIGN_OR_RETURN(const ToolResult made, tool_.Call({.command = command}));
  if (made.exit_code == 0 || made.Mentions({"already exists", "already used"})) return OkStatus();
  if (made.Mentions({"address pool", "free subnet"}))
    return absl::ResourceExhaustedError(made.Complaint());
  return FailedPrecondition("{} cannot make the job's network. {}", program_, made.Complaint());
}

StatusOr<Strings> ContainerEngine::RunCommand(const node::AttemptSpec& spec, size_t index,
                                              const ImageConfig& image) const {
  const node::Replica& replica = spec.gang.replicas[index];
  ASSIGN_OR_RETURN(const Strings entrypoint, image.WordsBefore(replica));
  const Strings agent = node::AgentCommand(spec, index);
  Strings words = {"run", "--detach", "--pull=never", "--no-healthcheck"};
  Append(words, {"--name", ContainerOf(spec, replica)});
  Append(words, {"--label", Format("{}={}", kLabel, spec.Id())});
  // The agent gives root up for the owner of the attempt's folder.
  Append(words, {"--user", "0", "--entrypoint", agent.front()});
  // SELinux would keep the user's folders from it, or have them all labelled again.
  Append(words, {"--security-opt", "label=disable"});
  if (spec.addressing == node::Addressing::kNames) {
    Append(words, {"--network", NetworkOf(spec), "--hostname", replica.hostname});
  } else {
    Append(words, {"--network", "host"});
  }
  if (tool_.IsPodman()) Append(words, {"--http-proxy=false", "--pids-limit=-1"});
  for (const node::Bind& bind : spec.binds) Append(words, {"--mount", bind.AsMountOption()});
  Append(words, Limits(replica.resources));
  if (tool_.IsPodman()) {
    for (const std::string& gpu : replica.gpus) Append(words, {"--device", CdiNameOf(gpu)});
  } else if (!replica.gpus.empty()) {
    Append(words, {"--gpus", Format("\"device={}\"", Join(replica.gpus, ","))});
  }
  // CUDA's images ask for every GPU with this, and a default runtime of NVIDIA's would comply.
  if (replica.gpus.empty()) Append(words, {"--env", "NVIDIA_VISIBLE_DEVICES=void"});
  Append(words, {"--env", Format("{}={}", node::kImageDigestVariable, image.digest)});
  Append(words, options_);
  // By its id, since the name may come to mean another build while the gang starts.
  Append(words, {"--", image.digest});
  Append(words, {agent.begin() + 1, agent.end()});
  Append(words, entrypoint);
  return words;
}

Status ContainerEngine::RunAll(const std::vector<Strings>& commands) {
  std::atomic<size_t> next = 0;
  const auto run = [&] {
    for (size_t index = next++; index < commands.size(); index = next++) {
      const StatusOr<ToolResult> ran =
          tool_.Require(program_ + " cannot start a replica", {.command = commands[index]});
      if (ran.ok()) continue;
      next = commands.size();
      return ran.status();
    }
    return OkStatus();
  };
  std::vector<std::future<Status>> others;
  for (size_t i = 1; i < std::min(commands.size(), kMaxAtOnce); ++i)
    others.push_back(std::async(std::launch::async, run));
  Status status = run();
  for (std::future<Status>& other : others) status.Update(other.get());
  return status;
}

Status ContainerEngine::Submit(const node::AttemptSpec& spec, const Submission& submission) {
  ASSIGN_OR_RETURN(const Strings claimed, node::ClaimedReplicas(spec.Folder()));
  std::vector<Strings> commands;
  Strings names;
  std::map<std::string, ImageConfig> images;
  for (size_t index = 0; index < spec.gang.replicas.size(); ++index) {
    const node::Replica& replica = spec.gang.replicas[index];
    if (std::ranges::binary_search(claimed, replica.name)) continue;
    if (!images.contains(replica.image)) {
      ASSIGN_OR_RETURN(images[replica.image],
                       images_.Provide(replica.image, spec.create_time, submission));
    }
    ASSIGN_OR_RETURN(commands.emplace_back(), RunCommand(spec, index, images[replica.image]));
    names.push_back(ContainerOf(spec, replica));
  }
  if (commands.empty()) return OkStatus();
  if (submission.abandoned()) return absl::CancelledError("The job was stopped.");
  if (submission.repeated) RETURN_IF_ERROR(RemoveContainers(names));
  if (spec.addressing == node::Addressing::kNames) RETURN_IF_ERROR(MakeNetwork(spec));
  Status ran = RunAll(commands);
  if (LacksCdiDevice(MessageOf(ran))) return FailedPrecondition("{} {}", MessageOf(ran), CdiCure());
  if (Contains(MessageOf(ran), "could not select device driver")) {
    return FailedPrecondition("{} Install NVIDIA's Container Toolkit, and restart docker.",
                              MessageOf(ran));
  }
  return ran;
}

Exit ContainerEngine::Explain(const std::string& container, std::string_view state) {
  const int64_t code = ParseInt(Cut(Cut(state, "(").second, ")").first).value_or(-1);
  const auto ask = [&](Strings command) {
    return tool_.Call({.command = std::move(command)}).value_or(ToolResult());
  };
  if (code == 137 &&
      Trim(ask({"inspect", "--format", "{{.State.OOMKilled}}", container}).output) == "true") {
    return {.cause = Exit::Cause::kOutOfMemory};
  }
  if (code <= 0 || code > 128) return Lost("Its container was stopped from outside.");
  const ToolResult log = ask({"logs", "--tail", "5", container});
  return Refused(Format("A container exited with status {} before its command could run. {}", code,
                        LastWords(log.output + log.errors)));
}

StatusOr<std::vector<EngineStatus>> ContainerEngine::Survey(
    std::span<const node::AttemptSpec* const> specs) {
  ASSIGN_OR_RETURN(const ToolResult listing,
                   tool_.Require(program_ + " cannot list its containers",
                                 {.command = {"ps", "--all", "--filter", Format("label={}", kLabel),
                                              "--format", "{{.Names}} {{.Status}}"}}));
  StringMap states;
  for (const std::string& line : listing.Lines()) states.emplace(Cut(line, " "));
  std::vector<EngineStatus> engine_statuses;
  for (const node::AttemptSpec* spec : specs) {
    EngineStatus& engine_status = engine_statuses.emplace_back(EngineStatus{.placed = true});
    for (const node::Replica& replica : spec->gang.replicas) {
      const std::string container = ContainerOf(*spec, replica);
      const std::string state = Lookup(states, container);
      if (state.empty()) {
        engine_status.ended[replica.name] = Lost("Its container was removed.");
      } else if (state.starts_with("Exited") || state.starts_with("Dead") ||
                 state.starts_with("Created")) {
        // After the machine restarts, podman shows what ran as created.
        engine_status.ended[replica.name] = Explain(container, state);
      }
    }
  }
  return engine_statuses;
}

Status ContainerEngine::RemoveContainers(const Strings& names) {
  Strings command = {"rm", "--force", "--volumes"};
  if (tool_.IsPodman()) Append(command, {"--ignore", "--time", "0"});
  Append(command, names);
  ASSIGN_OR_RETURN(const ToolResult removed, tool_.Call({.command = command}));
  if (removed.exit_code == 0 || removed.Mentions({"no such container"})) return OkStatus();
  if (removed.Mentions({"already in progress"})) return Unavailable("{}", removed.Complaint());
  return FailedPrecondition("{} cannot remove the job's containers. {}", program_,
                            removed.Complaint());
}

Status ContainerEngine::Release(const node::AttemptSpec& spec) {
  Strings names;
  for (const node::Replica& replica : spec.gang.replicas)
    names.push_back(ContainerOf(spec, replica));
  RETURN_IF_ERROR(RemoveContainers(names));
  if (spec.addressing != node::Addressing::kNames) return OkStatus();
  ASSIGN_OR_RETURN(const ToolResult removed,
                   tool_.Call({.command = {"network", "rm", NetworkOf(spec)}}));
  if (removed.exit_code == 0 || removed.Mentions({"not found", "no such network"}))
    return OkStatus();
  return FailedPrecondition("{} cannot remove the job's network. {}", program_,
                            removed.Complaint());
}

}  // namespace shunter::executor
