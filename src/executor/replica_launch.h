#pragma once

#include <string>

#include "executor/attempt_folder.h"
#include "executor/gang.h"
#include "supervisor/replica_status.h"

// The steps to a running supervisor that are the same wherever a replica was placed.
namespace shunter::executor {

// A supervisor is started with this descriptor: a pipe that is closed to stop it.
inline constexpr int kLifelineFd = 4;

struct LaunchSite {
  std::string program;
  AttemptFolder folder;
  std::string environments_folder;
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

// For a replica whose supervisor could not record its end.
Status RecordEndOf(const AttemptFolder& folder, const std::string& replica,
                   const supervisor::Exit& exit);

}  // namespace shunter::executor
