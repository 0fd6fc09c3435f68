#include "cli/context.h"

#include <algorithm>
#include <filesystem>

#include "api/auth/shell_secrets.h"
#include "api/auth/tokens.h"
#include "api/resource/names.h"
#include "api/spec/config.h"
#include "base/process.h"
#include "cli/terminal.h"
#include "client/gcloud_config.h"
#include "client/google_connection.h"
#include "client/local_service.h"
#include "client/logins.h"
#include "server/backup_hold.h"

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

std::string FirstOf(const Strings& choices) {
  const auto found = std::ranges::find_if_not(choices, &std::string::empty);
  return found == choices.end() ? "" : *found;
}

Status TakeVertexSettings(const CommonFlags& flags, Config& config) {
  using client::GcloudProperty;
  const Config::Vertex& own = config.vertex();
  config.set_project(FirstOf({flags.project, own.project(), GcloudProperty("core", "project"),
                              GetEnv("GOOGLE_CLOUD_PROJECT")}));
  config.set_region(FirstOf({flags.region, own.region(), GcloudProperty("ai", "region"),
                             GcloudProperty("compute", "region"), GetEnv("GOOGLE_CLOUD_REGION"),
                             config.region()}));
  if (config.project().empty()) {
    return InvalidArgument(
        "There is no project for Vertex. Give --project, or run `gcloud config set project ID`.");
  }
  // An old project's id begins with its domain, and a bucket's name has no place for that.
  const std::string id = config.project().substr(config.project().find(':') + 1);
  config.set_bucket(FirstOf({own.bucket(), Format("{}-shunter-{}", id, config.region())}));
  return OkStatus();
}

// Sends the shell's credentials with every request, since the service holds them only in memory and
// may restart between two.
class ShellConnection final : public client::Connection {
 public:
  ShellConnection(const StateFolder& state, const std::string& token, const auth::Shell& shell)
      : local_(state, token), header_(auth::SecretsHeaderOf(shell)) {}

  StatusOr<http::ClientResponse> Send(http::ClientRequest request) override {
    if (!header_.empty()) request.headers.push_back(header_);
    return local_.Send(std::move(request));
  }
  const StateFolder* State() const override { return local_.State(); }

 private:
  client::LocalConnection local_;
  std::string header_;
};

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
  if (IsVertex()) {
    RETURN_IF_ERROR(TakeVertexSettings(flags_, config));
  } else {
    config.set_project(chosen(flags_.project, "GOOGLE_CLOUD_PROJECT", config.project()));
    config.set_region(chosen(flags_.region, "GOOGLE_CLOUD_REGION", config.region()));
  }
  RETURN_IF_ERROR(resource::CheckProject(config.project()));
  RETURN_IF_ERROR(resource::CheckRegion(config.region()));
  config_ = std::make_unique<Config>(std::move(config));
  return config_.get();
}

StatusOr<std::string> Context::Parent(const std::string& region) {
  ASSIGN_OR_RETURN(const Config* config, Settings());
  return Format("projects/{}/locations/{}", config->project(),
                FirstOf({flags_.region, region, config->region()}));
}

StatusOr<client::Connection*> Context::ConnectToGoogle() {
  if (connection_) return connection_.get();
  if (const std::string url = GetEnv("SHUNTER_URL");
      !url.empty() && url == http::NetworkOfShell().proxy)
    Notice(
        Format("This shell has run `shunter env`, so the service at {} answers for Google.", url));
  ASSIGN_OR_RETURN(auto credentials,
                   client::Credentials::Find(config_->vertex().metadata_server()));
  connection_ = std::make_unique<client::GoogleConnection>(std::move(credentials), Notice);
  return connection_.get();
}

StatusOr<client::Connection*> Context::ConnectToTeam() {
  if (connection_) return connection_.get();
  ASSIGN_OR_RETURN(client::Login login, client::LoadLogin(flags_.target));
  connection_ = std::make_unique<client::TeamConnection>(std::move(login));
  return connection_.get();
}

StatusOr<client::Connection*> Context::Connect() {
  if (!connection_) RETURN_IF_ERROR(Settings().status());
  if (IsVertex()) return ConnectToGoogle();
  if (!IsLocal()) return ConnectToTeam();
  RETURN_IF_ERROR(client::EnsureService(state_));
  if (connection_) return connection_.get();
  if (ChangedAfter(spec::ConfigPath(), state_.Socket())) {
    Notice(
        "The configuration has changed since the service started. `shunter stop` applies it; jobs "
        "go on.");
  }
  ASSIGN_OR_RETURN(const auth::Tokens tokens, auth::Tokens::Load(state_.Token()));
  ASSIGN_OR_RETURN(shell_, auth::RecordShell(state_, CurrentEnvironment()));
  token_ = tokens.ForShell(shell_.id);
  connection_ = std::make_unique<ShellConnection>(state_, token_, shell_);
  if (server::IsBackup(state_)) {
    Notice(
        Format("{} is a backup. The jobs that were live in it are held until `shunter --state {} "
               "resume`.",
               state_.Path(), ShellQuoted(state_.Path())));
  }
  return connection_.get();
}

StatusOr<client::JobClient> Context::Jobs() {
  ASSIGN_OR_RETURN(client::Connection * connection, Connect());
  ASSIGN_OR_RETURN(std::string parent, Parent());
  return client::JobClient(connection, std::move(parent));
}

Status Context::RequireLocal() const {
  if (IsLocal()) return OkStatus();
  return InvalidArgument(
      "This command is about the local service. Leave out --target, or give --target local.");
}

Status Context::RefuseDryRun() const {
  return flags_.dry_run ? InvalidArgument("This command has no --dry-run.") : OkStatus();
}

}  // namespace shunter::cli
