#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/auth/shell.h"
#include "base/state_folder.h"
#include "client/job_client.h"
#include "proto/config.pb.h"

namespace shunter::cli {

struct CommonFlags {
  std::string state;
  // "local", "vertex" or a login's name.
  std::string target = "local";
  std::string project;
  std::string region;
  bool json = false;
  bool yes = false;
  bool dry_run = false;
  // What follows `--`, if that was given.
  std::optional<Strings> command;
};

// What every command starts from. It touches the service only when asked to.
class Context {
 public:
  explicit Context(CommonFlags flags);

  const CommonFlags& Flags() const { return flags_; }
  const StateFolder& State() const { return state_; }

  bool IsVertex() const { return flags_.target == "vertex"; }
  bool IsLocal() const { return flags_.target == "local"; }

  // With the target's project, region and bucket, and with --project and --region applied. Loaded
  // on demand, so that a mistake in it does not keep `stop` or `doctor` from working.
  StatusOr<const Config*> Settings();

  // The location of jobs. `region`, if not empty, comes before all but --region.
  StatusOr<std::string> Parent(const std::string& region = "");

  // These start the local service if it is the target and is not running.
  StatusOr<client::Connection*> Connect();
  StatusOr<client::JobClient> Jobs();
  // Valid after Connect() to the local service.
  const auth::Shell& Shell() const { return shell_; }
  const std::string& Token() const { return token_; }

  // For a command that changes something and cannot show what it would do.
  Status RefuseDryRun() const;
  // For a command that is about the local service.
  Status RequireLocal() const;

 private:
  StatusOr<client::Connection*> ConnectToGoogle();
  StatusOr<client::Connection*> ConnectToTeam();

  CommonFlags flags_;
  StateFolder state_;
  std::unique_ptr<Config> config_;
  auth::Shell shell_;
  std::string token_;
  std::unique_ptr<client::Connection> connection_;
};

}  // namespace shunter::cli
