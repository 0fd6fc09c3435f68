#include "cli/context.h"

#include <filesystem>

#include "base/process.h"
#include "cli/terminal.h"
#include "client/local_service.h"
#include "proxy/tokens.h"
#include "resource/names.h"
#include "spec/config.h"

namespace shunter::cli {
namespace {

std::string StatePath(const std::string& flag) {
  if (!flag.empty()) return flag;
  if (std::string path = GetEnv("SHUNTER_STATE"); !path.empty()) return path;
  const std::string folder = GetEnv("XDG_STATE_HOME");
  return (folder.empty() ? GetEnv("HOME") + "/.local/state" : folder) + "/shunter";
}

bool ChangedAfter(const std::string& path, const std::string& other) {
  std::error_code missing;
  std::error_code other_missing;
  return std::filesystem::last_write_time(path, missing) >
             std::filesystem::last_write_time(other, other_missing) &&
         !missing && !other_missing;
}

}  // namespace

Context::Context(CommonFlags flags)
    : flags_(std::move(flags)), state_(AbsolutePath(StatePath(flags_.state))) {}

StatusOr<const Config*> Context::Settings() {
  if (config_) return config_.get();
  ASSIGN_OR_RETURN(Config config, spec::LoadConfig());
  // Inside `shunter exec --project P`, later commands stay in that project.
  const bool in_our_shell = !GetEnv("SHUNTER_URL").empty();
  const auto chosen = [&](const std::string& flag, const char* variable,
                          const std::string& configured) {
    if (!flag.empty()) return flag;
    return in_our_shell && !GetEnv(variable).empty() ? GetEnv(variable) : configured;
  };
  config.set_project(chosen(flags_.project, "GOOGLE_CLOUD_PROJECT", config.project()));
  config.set_region(chosen(flags_.region, "GOOGLE_CLOUD_REGION", config.region()));
  RETURN_IF_ERROR(resource::CheckProject(config.project()));
  RETURN_IF_ERROR(resource::CheckRegion(config.region()));
  config_ = std::make_unique<Config>(std::move(config));
  return config_.get();
}

StatusOr<client::Connection*> Context::Connect() {
  if (!connection_) RETURN_IF_ERROR(Settings().status());
  RETURN_IF_ERROR(client::EnsureService(state_));
  if (connection_) return connection_.get();
  if (ChangedAfter(spec::ConfigPath(), state_.Socket())) {
    Notice(
        "The configuration has changed since the service started. `shunter stop` applies it; jobs "
        "go on.");
  }
  ASSIGN_OR_RETURN(const proxy::Tokens tokens, proxy::Tokens::Load(state_.Token()));
  ASSIGN_OR_RETURN(shell_, proxy::RecordShell(state_, CurrentEnvironment()));
  token_ = tokens.ForShell(shell_.id);
  connection_ = std::make_unique<client::Connection>(state_, token_);
  return connection_.get();
}

StatusOr<client::JobClient> Context::Jobs() {
  ASSIGN_OR_RETURN(client::Connection * connection, Connect());
  return client::JobClient(
      connection, Format("projects/{}/locations/{}", config_->project(), config_->region()));
}

Status Context::RefuseDryRun() const {
  return flags_.dry_run ? InvalidArgument("This command has no --dry-run.") : OkStatus();
}

}  // namespace shunter::cli
