#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "node/attempt_folder.h"
#include "node/gang.h"
#include "node/sandbox/sandbox.h"

namespace shunter::node {

// How replicas find each other. Stored as numbers: add at the end.
enum class Addressing : uint8_t {
  // A port each on 127.0.0.1.
  kLoopback,
  // Vertex's port, and Vertex's names in each one's /etc/hosts.
  kNames,
  // Vertex's port on an address of its own.
  kOwnAddress,
  // A port each on its node's address.
  kNodeAddress,
};

// A folder that a replica in an image is given.
struct Bind {
  std::string source;
  std::string target;
  bool read_only = false;
  bool is_file = false;

  // As `--mount` takes it in podman, docker and Apptainer.
  std::string AsMountOption() const;
};

// Replicas that follow one another in a gang and need the same.
struct Group {
  size_t first = 0;
  size_t count = 0;
  const Replica* like = nullptr;
};

// One attempt, as its executor and its agents are given it. Paths are the same in the service and
// in every replica.
struct AttemptSpec {
  // "" if one agent runs the whole gang on the service's machine.
  std::string engine;
  std::string path;
  Nanos create_time = 0;
  // Without its files and variables, which are large and are stored apart.
  Gang gang;
  std::string program;
  std::string buckets_folder;
  // That folder is a client's mount, through which the service decides what the job may reach.
  bool buckets_check_access = false;
  std::string environments_folder;
  // Holds the service's socket, or a file with its address.
  std::string endpoint_folder;
  std::vector<Bind> binds;

  // The executor sets the rest. This one holds on the service's machine.
  Isolation isolation = Isolation::kNone;
  Addressing addressing = Addressing::kLoopback;
  // The engine cannot start a replica in its image's working folder.
  bool ignores_image_folder = false;
  // Attempts of one lane compete for the same nodes, and must not be placed at the same time, or
  // each could hold a part of what the others need. Empty where the engine starts gangs whole.
  std::string lane;

  // These are set in the copy on a machine that shares no folder with the service.
  bool remote = false;
  // The address from which the machine reaches the service, and by which its peers will know it.
  std::string own_address;

  bool IsLocal() const { return engine.empty(); }
  AttemptFolder Folder() const { return AttemptFolder(path); }
  std::string Id() const { return BaseName(path); }
  std::string LogOf(std::string_view replica) const {
    return Format("{}/{}", gang.log_folder, LogFileName(Id(), replica));
  }
  // Where the service sees the folder in which working files are kept.
  std::string KeptFolder() const { return Format("{}/{}", buckets_folder, gang.kept_folder); }
  std::vector<Group> Groups() const;
  std::string EnvironmentsOf(const Replica& replica) const;
};

inline constexpr std::string_view kEndpointSocket = "service.sock";
inline constexpr std::string_view kEndpointAddress = "address";
inline constexpr std::string_view kEndpointAuthority = "authority.pem";

// Makes the attempt's folders and files. The gang's files and variables move out of `spec`.
Status StoreAttemptSpec(AttemptSpec& spec);
Status WriteAttemptSpec(const AttemptSpec& spec);
// NOT_FOUND if the folder has none, and DATA_LOSS if it is damaged.
StatusOr<AttemptSpec> LoadAttemptSpec(const AttemptFolder& folder);

}  // namespace shunter::node
