#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/file.h"

namespace shunter::node {

// The files through which the service and an attempt's processes talk. They share nothing else, so
// a service that starts later, even a later version, can take the attempt over.
class AttemptFolder {
 public:
  explicit AttemptFolder(std::string path) : path_(std::move(path)) {}

  const std::string& Path() const { return path_; }
  std::string Id() const { return BaseName(path_); }
  // Holds the moment at which to kill the replicas.
  std::string Stop() const { return path_ + "/stop"; }
  std::string Statuses() const { return path_ + "/status"; }
  std::string StatusOf(std::string_view replica) const { return In(Statuses(), replica); }
  // What a local agent or a batch script itself prints.
  std::string Errors() const { return path_ + "/errors"; }
  // All that nobody reads after the attempt's end.
  std::string Scratch() const { return path_ + "/scratch"; }
  // What the agent mounts in its replicas. A confined one cannot reach it by this path.
  std::string MountSources() const { return path_ + "/sources"; }
  // Holds a file for each stored secret that the job has read, which its logs must not show.
  std::string Masks() const { return Scratch() + "/masks"; }
  // Holds a supervisor::ShellFolder for each open shell.
  std::string ShellsOf(std::string_view replica) const {
    return In(Scratch(), replica) + ".shells";
  }
  // The spec is written last and removed first.
  std::string SpecFile() const { return path_ + "/order.json"; }
  std::string Files() const { return path_ + "/files.json"; }
  std::string BinaryFiles() const { return path_ + "/binary_files.json"; }
  std::string Variables() const { return path_ + "/variables"; }
  std::string VariablesOf(std::string_view replica) const { return In(Variables(), replica); }
  // The ends that the service recorded, which prevail over a replica's own status.
  std::string Verdicts() const { return path_ + "/verdicts"; }
  std::string VerdictOf(std::string_view replica) const { return In(Verdicts(), replica); }

  // The next three are a local attempt's. This is locked from before its agent starts until its
  // last process has gone.
  std::string Lock() const { return path_ + "/lock"; }
  // Made once, by the agent, which then holds a record lock on it that gives away its pid.
  std::string Started() const { return path_ + "/started"; }
  std::string Mounts() const { return path_ + "/mounts"; }

  // The rest are for an engine. This tells which to clear the attempt from if the spec is damaged.
  std::string EngineName() const { return path_ + "/engine"; }
  // The engine has taken it.
  std::string Submitted() const { return path_ + "/submitted"; }
  std::string Claims() const { return path_ + "/claims"; }
  std::string ClaimOf(std::string_view replica) const { return In(Claims(), replica); }

  // The last are for agents that have a copy of this folder. This admits them to the service.
  std::string Secret() const { return path_ + "/secret"; }
  // A link that names the one agent which may run the replica.
  std::string AgentOf(std::string_view replica) const { return In(Scratch(), replica) + ".agent"; }
  // In such a copy: the service has accepted every replica's claim.
  std::string Gathered() const { return path_ + "/gathered"; }

 private:
  static std::string In(const std::string& folder, std::string_view name) {
    return Format("{}/{}", folder, name);
  }

  std::string path_;
};

// The error for a file of an attempt that is empty or garbled.
inline Status DamagedFile(const std::string& file) {
  return DataLoss(
      "The file {} is damaged, so the job was stopped and not started again. Its output is kept, "
      "and `shunter jobs retry --resume` carries on in it.",
      file);
}

}  // namespace shunter::node
