#include "executor/slurm/batch_job.h"

#include "executor/engine/tool.h"
#include "node/agent/agent.h"
#include "node/agent/image_digest.h"
#include "node/gpus/gpu_variables.h"
#include "node/programs.h"
#include "node/remote/protocol.h"

namespace shunter::executor {
namespace {

// Both `sbatch` and `srun` take these.
Strings Shape(const Component& component) {
  Strings words = {Format("--nodes={}", component.nodes),
                   Format("--ntasks={}", component.group.count),
                   Format("--ntasks-per-node={}", component.tasks_per_node)};
  if (component.cpus > 0) words.push_back(Format("--cpus-per-task={}", component.cpus));
  return words;
}

// A job with no limit asks for none where it can, since a QOS may refuse UNLIMITED.
Strings TimeOption(const Allocation& allocation) {
  if (allocation.time_limit != kNever)
    return {Format("--time={}", (allocation.time_limit + kMinute - 1) / kMinute)};
  return allocation.has_default_time ? Strings{"--time=UNLIMITED"} : Strings();
}

Strings InApptainer(const node::AttemptSpec& spec, const node::Replica& replica,
                    const SlurmImages& images) {
  // The user's own home would bring their packages into the image, which is read-only itself.
  // The source is relative to the attempt's folder, since this option cannot escape a colon.
  const std::string home = BaseName(spec.Folder().Scratch()) + ":/home/replica";
  Strings words = {images.program, "--silent", "exec", "--no-eval", "--home", home};
  if (spec.gang.confinement.Applies()) {
    // Otherwise it shows the node's /tmp and processes, and passes on the owner's credentials.
    words.insert(words.begin(), {"env", "-u", "SLURM_JWT", "-u", "APPTAINER_DOCKER_PASSWORD", "-u",
                                 "APPTAINER_BIND", "-u", "APPTAINER_BINDPATH"});
    Append(words, {"--contain", "--pid", "--ipc", "--workdir", BaseName(spec.Folder().Scratch())});
  }
  if (replica.resources.gpus > 0) words.emplace_back("--nv");
  for (const node::Bind& bind : spec.binds) Append(words, {"--mount", bind.AsMountOption()});
  words.push_back(images.files.at(replica.image).path);
  return words;
}

Strings InPyxis(const node::AttemptSpec& spec, const node::Replica& replica,
                const SlurmImages& images) {
  Strings mounts;
  for (const node::Bind& bind : spec.binds)
    mounts.push_back(Format("{}:{}{}", bind.source, bind.target, bind.read_only ? ":ro" : ""));
  return {"--container-image=" + images.files.at(replica.image).path,
          "--container-mounts=" + Join(mounts, ","), "--no-container-mount-home",
          "--no-container-entrypoint", "--container-writable"};
}

// enroot keeps the image's ENTRYPOINT and CMD at the end of /etc/rc, which first reads
// /etc/rc.local. pyxis has written `exec "$@"` there, to keep the entry point from running before
// the agent.
Strings PyxisEntrypoint() {
  return {"/bin/sh", "-c", R"(: >/etc/rc.local && exec /bin/sh /etc/rc "$@")", "sh"};
}

// As `env` takes them.
Strings StepVariables(const Component& component, const SlurmImages& images) {
  const node::Replica& replica = *component.group.like;
  Strings words;
  if (!replica.image.empty()) {
    words.push_back(
        Format("{}={}", node::kImageDigestVariable, images.files.at(replica.image).digest));
  }
  // A CUDA image asks enroot for GPUs with this, and would fail on a node that has none.
  if (component.gres.empty()) {
    words.emplace_back("NVIDIA_VISIBLE_DEVICES=void");
    return words;
  }
  // Slurm numbers GPUs as nvidia-smi does.
  words.emplace_back("CUDA_DEVICE_ORDER=PCI_BUS_ID");
  // Slurm's own --gpu-bind would put each task in a cgroup that hides its neighbours' GPUs, and
  // NCCL then fails between them.
  if (component.tasks_per_node > 1 && Cut(component.gres, ":").first == "gpu")
    words.push_back(Format("{}={}", node::kGpusOfTaskVariable, replica.resources.gpus));
  return words;
}

// Fetches the agent to the node, unless an earlier job has, and runs it.
Strings RemoteAgent(const RemoteNodes& remote, size_t first) {
  constexpr const char* kScript = R"(
    (umask 077; mkdir -p "$4" "${2%/*}")
    test -O "$4" || { echo "shunter: $4 is another user's." >&2; exit 1; }
    if ! test -x "$2"; then
      curl --fail --silent --show-error --noproxy '*' --header 'Host: shunter' \
        --retry 30 --retry-delay 2 --retry-connrefused --output "$2.$$" "$0"
      echo "$1  $2.$$" | sha256sum --check --quiet
      chmod 700 "$2.$$"
      ln "$2.$$" "$2" 2>/dev/null || test -x "$2"
      rm "$2.$$"
    fi
    shift
    exec "$@")";
  const std::string& hash = remote.launch.program_sha256;
  Strings words = {"/bin/sh", "-ec", kScript,
                   Format("http://{}{}{}", remote.launch.address, remote::kProgramsPath, hash),
                   hash};
  Append(words, node::RemoteCommand(node::SupervisorPath(remote.scratch + "/programs", hash),
                                    remote.scratch, first, "SLURM_PROCID"));
  return words;
}

Strings Step(const node::AttemptSpec& spec, const Allocation& allocation, size_t index,
             const SlurmImages& images, const std::optional<RemoteNodes>& remote) {
  const Component& component = allocation.components[index];
  const node::Replica& replica = *component.group.like;
  Strings words = {"env"};
  Append(words, StepVariables(component, images));
  // An agent exits 0 whatever its command did, so a bad exit is a replica that was lost.
  Append(words, {"srun", "--quiet", "--kill-on-bad-exit=1", "--wait=0", "--mpi=none",
                 "--chdir=" + (remote ? "/" : spec.path)});
  if (allocation.components.size() > 1) words.push_back(Format("--het-group={}", index));
  Append(words, Shape(component));
  const bool pyxis = images.program.empty();
  if (!replica.image.empty())
    Append(words, pyxis ? InPyxis(spec, replica, images) : InApptainer(spec, replica, images));
  Append(words, remote ? RemoteAgent(*remote, component.group.first)
                       : node::AgentCommand(spec, component.group.first, "SLURM_PROCID"));
  if (replica.uses_entrypoint)
    Append(words, pyxis ? PyxisEntrypoint() : Strings{"/.singularity.d/runscript"});
  return words;
}

}  // namespace

std::string SlurmJobName(const node::AttemptSpec& spec) { return "shunter-" + spec.Id(); }

std::string DoneMarkOf(const node::AttemptSpec& spec) { return spec.path + "/done"; }

Strings SbatchCommand(const node::AttemptSpec& spec, const Allocation& allocation,
                      const Strings& site_options, const std::optional<RemoteNodes>& remote) {
  Strings words = {"sbatch", "--parsable"};
  for (const Component& component : allocation.components) {
    if (&component != &allocation.components.front()) words.emplace_back(":");
    const node::Resources& resources = component.group.like->resources;
    // A requeued job would run the same attempt again; the service starts a new one instead.
    Append(words, {"--job-name=" + SlurmJobName(spec), "--no-requeue", "--export=ALL",
                   "--chdir=" + (remote ? "/" : spec.path),
                   "--output=" + (remote ? "/dev/null" : BaseName(spec.Folder().Errors())),
                   "--partition=" + component.partition});
    Append(words, TimeOption(allocation));
    Append(words, Shape(component));
    if (component.memory_mib > 0)
      words.push_back(Format("--mem={}M", component.memory_mib * component.tasks_per_node));
    if (!component.gres.empty()) {
      words.push_back(
          Format("--gres={}:{}", component.gres, resources.gpus * component.tasks_per_node));
    }
    Append(words, site_options);
    Append(words, resources.slurm_options);
  }
  return words;
}

std::string BatchScript(const node::AttemptSpec& spec, const Allocation& allocation,
                        const SlurmImages& images, const std::optional<RemoteNodes>& remote) {
  std::string script = "#!/bin/sh\ntrap 'exit 1' USR1\n";
  if (remote) {
    script += Format(
        "(umask 077; mkdir -p {0})\ntest -O {0} && exec 2>>{0}/errors\nexport {1}={2}\n",
        ShellQuoted(remote->scratch), node::kTicketVariable, ShellQuoted(remote->launch.ticket));
  } else {
    // With -C the mark is not written through a link that the job has put in its place.
    script +=
        Format("trap {} EXIT\n", ShellQuoted("set -C; echo >" + ShellQuoted(DoneMarkOf(spec))));
  }
  // These are the first component's, and a step that has no GPUs would keep them.
  script += "unset CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL\n";
  // Without these, enroot gives a plain image no GPU. Where the GPUs are another maker's they would
  // make it fail; the script runs on a node of the first component, which has GPUs if any has.
  // `all` capabilities would need a display's device, which servers lack.
  if (images.program.empty() && !images.files.empty()) {
    script +=
        "test -e /dev/nvidiactl && export NVIDIA_VISIBLE_DEVICES=all "
        "NVIDIA_DRIVER_CAPABILITIES=compute,utility,video,graphics\n";
  }
  // When one step fails the script exits, and Slurm ends the others.
  for (size_t index = 0; index < allocation.components.size(); ++index) {
    script += Format("{} || kill -USR1 $$ &\n",
                     ShellCommand(Step(spec, allocation, index, images, remote)));
  }
  return script + "wait\n";
}

}  // namespace shunter::executor
