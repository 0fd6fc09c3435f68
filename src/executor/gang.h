#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace shunter::executor {

// How the names of the launcher's own packages begin. The first holds only requirements: it and the
// packages before it get an environment of their own, which outlasts changes to those after it.
inline constexpr std::string_view kRequirementsPackage = "shunter_requirements";
inline constexpr std::string_view kCodePackage = "shunter_code";

// Where a replica's Python comes from.
struct PythonSetup {
  // Archives to install, in order, into an environment shared by all that ask for the same ones.
  Strings packages;
  // The command installs things itself, so it gets an environment that ends with it.
  bool disposable = false;
};

struct Replica {
  // Unique in the gang, and usable as a file name.
  std::string name;
  // Its name on the network, where the executor can give it one.
  std::string hostname;
  Strings command;
  StringMap environment;
  // An empty folder of its own if unset.
  std::string working_folder;
  PythonSetup python;
  // How often it is started again in place after a signal from outside.
  int restart_limit = 0;
};

// A bucket that a program shows at /gcs. The program is given a folder as its last argument, mounts
// the bucket there, prints kReady and closes its output. It unmounts when its input ends.
struct Mount {
  static constexpr std::string_view kReady = "ready\n";

  std::string bucket;
  Strings command;
  StringMap environment;
};

// Replicas that start together or not at all. Plain data.
struct Gang {
  std::vector<Replica> replicas;
  // Private files that all replicas see, by their path below FilesFolder().
  StringMap files;
  std::vector<Mount> mounts;
  // Keeps the replicas on the machine's network even where they could have a private one.
  bool host_network = false;
  // The proxy through which this machine reaches other hosts, if any.
  std::string upstream_proxy;
  // Gets the file `ATTEMPT.REPLICA.log` for each replica.
  std::string log_folder;
  // Gets the output that replicas wrote to a local `gs:` folder by mistake.
  std::string rescue_folder;
};

// Some values are known only once an executor has placed the gang. These stand for them in
// commands, environments and files. They are marked off by NUL, which users' text cannot hold.
std::string HostOf(std::string_view replica);
std::string PortOf(std::string_view replica);
// "127.0.0.1:PORT": the replica's HTTPS proxy, and its way to the service.
std::string RelayAddress();
std::string FilesFolder();

// Replaces each stand-in by its entry in `values`.
std::string FillIn(std::string_view text, const StringMap& values);

std::string LogFileName(std::string_view attempt, std::string_view replica);

}  // namespace shunter::executor
