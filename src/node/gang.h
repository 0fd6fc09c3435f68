#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/status.h"
#include "node/shares.h"

namespace shunter::node {

// How the names of the launcher's own packages begin. The first holds only requirements: it and the
// packages before it get an environment of their own, which outlasts changes to those after it.
inline constexpr std::string_view kRequirementsPackage = "shunter_requirements";
inline constexpr std::string_view kCodePackage = "shunter_code";
// It holds pinned versions, and the module of the same name that installs them.
inline constexpr std::string_view kLockPackage = "shunter_lock";

// Every replica's, where each has an address of its own.
inline constexpr int kVertexPort = 2222;
// A private network's bridge has 1,023 ports.
inline constexpr size_t kMaxReplicas = 1000;

// Where a replica's Python comes from.
struct PythonSetup {
  // Archives to install, in order, into an environment shared by all that ask for the same ones.
  Strings packages;
  // The command installs things itself, so it gets an environment that ends with it.
  bool disposable = false;

  // The rest is for a task that runs on a machine's own software. This tells its run from others.
  std::string run;
  // That of its image, such as "3.11", or "" for any.
  std::string version;
  // The arguments of each `pip install` that its command would have begun with.
  std::vector<Strings> installs;

  bool SharesEnvironment() const { return !packages.empty() || !run.empty(); }
};

// The machine that a replica asks for. A size of 0 is not known, and is not asked for.
struct Resources {
  std::string machine_type;
  int cpus = 0;
  int64_t memory_mib = 0;
  // False if the user never chose this machine, so that a replica may use more than its memory.
  bool memory_is_limit = true;
  // As Vertex names it, such as NVIDIA_TESLA_T4; "" for none.
  std::string accelerator;
  int gpus = 0;
  int tpu_chips = 0;
  std::string tpu_topology;

  // The site has a rule for this machine, so the request stands even if no node could meet it now.
  bool mapped = false;
  std::string partition;
  // What the engine calls the accelerator: a GRES without its count, or an extended resource.
  std::string device;
  Strings slurm_options;
  StringMap node_selector;

  bool operator==(const Resources&) const = default;
};

struct Replica {
  // Unique in the gang, and usable as a file name.
  std::string name;
  // Its name on the network, where the executor can give it one.
  std::string hostname;
  // "" for the software of the machine that it runs on.
  std::string image;
  // `command` holds arguments for the image's entry point, or is empty for the image's own.
  bool uses_entrypoint = false;
  Strings command;
  // A program that starts the command, which follows these words with its entry point.
  Strings launcher;
  StringMap environment;
  // Comes last in LD_LIBRARY_PATH, after what the image has there.
  std::string library_folder;
  Resources resources;
  // Those of this machine that it was dealt.
  Strings gpus;
  // The machine of a cluster that the queue has chosen for it, or "" if the engine chooses.
  std::string machine;
  // If unset, the image's, or a folder of its own.
  std::string working_folder;
  PythonSetup python;
  // How often it is started again in place after a signal from outside.
  int restart_limit = 0;
  // It is a reducer, which never ends by itself and is needed until the last worker has ended.
  bool serves_others = false;
};

// A bucket that a program shows at /gcs. The program is given a folder as its last argument, mounts
// the bucket there, prints kReady and closes its output. It unmounts when its input ends.
struct Mount {
  static constexpr std::string_view kReady = "ready\n";

  std::string bucket;
  Strings command;
  StringMap environment;
};

// Keeps a member's job from the files and processes of others. docs/isolation.md has the rules.
struct Confinement {
  // "" for a job that sees all that the service's user does.
  std::string member;
  // The owner lets it run unconfined on a machine that cannot confine it.
  bool is_trusted = false;
  // The only ones at its /gcs.
  Strings buckets;
  // Those of them that it may not write to there.
  Strings read_only_buckets;
  // Folders of programs to show beside those on the agent's own PATH, and other folders to show.
  Strings program_path;
  Strings shown_folders;
  // Left out even of a folder that is shown.
  Strings hidden_folders;

  bool Applies() const { return !member.empty(); }
};

// Replicas that start together or not at all. Plain data.
struct Gang {
  std::vector<Replica> replicas;
  // Private files that all replicas see, by their path below FilesFolder().
  StringMap files;
  // More of them, which are written as they are: they need not be text, and hold no placeholders.
  StringMap binary_files;
  // By a variable's name, what SharedStart() stands for at the start of its value. Variables that
  // list every replica would otherwise make the gang's size quadratic.
  StringMap shared_starts;
  std::vector<Mount> mounts;
  std::vector<Share> shares;
  Confinement confinement;
  // Keeps the replicas on the machine's network even where they could have a private one.
  bool host_network = false;
  // The group of machines that it must run on, or "" for any.
  std::string machine_group;
  // Its replicas get the primary's host name even on the machine's network. Trials share folders,
  // and the name of an event file holds that of the host that wrote it.
  bool own_hostname = false;
  // The proxy through which this machine reaches other hosts, if any.
  std::string upstream_proxy;
  // Gets the file `ATTEMPT.REPLICA.log` for each replica.
  std::string log_folder;
  // Holds a folder of its own for each replica, and is the same in every attempt of the job.
  std::string work_folder;
  // Where the replicas' working folders are kept, as BUCKET/PATH.
  std::string kept_folder;
  // Other folders that replicas use by their paths, to write to and to read.
  Strings output_folders;
  Strings program_folders;
  // No attempt runs for longer. kNever if the job has no timeout.
  Nanos time_limit = 0;
  // The job's timeout, and the moment at which it passes if an earlier attempt has started it.
  Nanos timeout = kNever;
  Nanos deadline = kNever;
  // The time between SIGTERM and SIGKILL, when the replicas stop without being asked to.
  Nanos stop_grace = 30 * kSecond;
  // Credentials that must not appear in the logs, longest first.
  Strings secrets;
  // Each replica's command runs on a terminal that a user can attach to.
  bool has_terminals = false;
};

// Some values are known only once an executor has placed the gang. These stand for them in
// commands, environments and files. They are marked off by NUL, which users' text cannot hold.
std::string HostOf(std::string_view replica);
std::string PortOf(std::string_view replica);
// "127.0.0.1:PORT": the replica's HTTPS proxy, and its way to the service.
std::string RelayAddress();
std::string FilesFolder();
// How many the replica was given.
std::string CpuCount();
// What `Gang::shared_starts` holds for the variable whose value begins with this.
std::string SharedStart();

// Lets the replica's `variable`, if it is long, share its start with those of the other replicas.
void ShareStart(const std::string& variable, Replica& replica, Gang& gang);

// Replaces each placeholder by its entry in `values`.
std::string FillIn(std::string_view text, const StringMap& values);

std::string LogFileName(std::string_view attempt, std::string_view replica);

}  // namespace shunter::node
