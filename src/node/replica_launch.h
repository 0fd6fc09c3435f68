#pragma once

#include <string>

#include "node/attempt_folder.h"
#include "node/gang.h"
#include "node/supervisor/replica_status.h"

// The steps to a running supervisor that are the same wherever a replica was placed.
namespace shunter::node {

// A supervisor is started with this descriptor: a pipe that is closed to stop it.
inline constexpr int kLifelineFd = 4;

struct LaunchSite {
  std::string program;
  AttemptFolder folder;
  std::string environments_folder;
  // As the replica can reach it. Outside an image that is the real folder, which takes hard links.
  std::string buckets_folder;
  // The paths in an image that lead out of it.
  Strings mount_points;
  // What stands for /gcs where there is none; otherwise empty.
  std::string gcs_substitute;
  // Of the gang's stand-ins.
  const StringMap* values = nullptr;
};

// Writes the supervisor's plan, and returns its command.
StatusOr<Strings> PrepareSupervisor(const Gang& gang, const Replica& replica,
                                    const LaunchSite& site);

// Into the folder that `values` has for FilesFolder().
Status WriteGangFiles(const StringMap& files, const StringMap& values);

// For a machine with no sandbox. Empty if /gcs leads to the buckets anyway.
StatusOr<std::string> SubstituteForGcs(const std::string& buckets_folder, Strings& notices);
// Turns each path under /gcs in `text` into the real one.
std::string WithRealBucketPaths(std::string_view text, const std::string& buckets_folder);

std::string LogOf(const Gang& gang, const AttemptFolder& folder, std::string_view replica);
Status Warn(const std::string& log_file, const Strings& notices);

// FAILED_PRECONDITION if the replica's command or variables name a path in the bucket, which could
// not be mounted for `reason`. The job would otherwise train on no data.
Status CheckNotNeeded(const Replica& replica, const std::string& bucket, std::string_view reason);

// For a replica whose supervisor could not record its end. It saves the working files that the
// supervisor left, and asks the other replicas to stop within `grace`.
Status RecordEndOf(const AttemptFolder& folder, const std::string& work_folder,
                   const std::string& replica, const supervisor::Exit& exit, Nanos grace);

}  // namespace shunter::node
