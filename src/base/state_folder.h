#pragma once

#include <filesystem>
#include <string>
#include <utility>

namespace shunter {

// Where everything in a state folder is. docs/architecture.md says what each holds.
class StateFolder {
 public:
  explicit StateFolder(std::string path) : path_(std::move(path)) {
    std::error_code none;
    shared_ = std::filesystem::read_symlink(SharedLink(), none);
    if (none) shared_ = path_;
  }

  const std::string& Path() const { return path_; }
  // Holds all that replicas use. It is the state folder itself, unless this link leads elsewhere.
  const std::string& Shared() const { return shared_; }
  std::string SharedLink() const { return path_ + "/shared"; }

  std::string Database() const { return path_ + "/shunter.db"; }
  std::string Buckets() const { return shared_ + "/buckets"; }
  std::string Uploads() const { return shared_ + "/uploads"; }
  std::string Logs() const { return shared_ + "/logs"; }
  std::string Metrics() const { return shared_ + "/metrics"; }
  std::string WorkingFolders() const { return shared_ + "/workdirs"; }
  std::string Rescued() const { return shared_ + "/rescued"; }
  std::string Attempts() const { return shared_ + "/attempts"; }
  std::string Environments() const { return shared_ + "/environments"; }
  std::string Programs() const { return shared_ + "/programs"; }
  std::string Images() const { return shared_ + "/images"; }
  std::string Endpoints() const { return shared_ + "/doors"; }

  std::string Token() const { return path_ + "/token"; }
  std::string NamedTokens() const { return path_ + "/tokens"; }
  std::string Certificates() const { return path_ + "/certificates.json"; }
  std::string Shells() const { return path_ + "/shells"; }
  std::string JobSecrets() const { return path_ + "/secrets"; }
  std::string SecretValues() const { return path_ + "/secret-values"; }
  std::string Contexts() const { return path_ + "/contexts"; }
  std::string GcloudConfig() const { return path_ + "/gcloud"; }
  std::string UpstreamProxy() const { return path_ + "/upstream-proxy"; }

  std::string Socket() const { return path_ + "/service.sock"; }
  std::string Port() const { return path_ + "/port"; }
  // What `serve --executor` last chose.
  std::string Executor() const { return path_ + "/executor"; }
  std::string ServiceLog() const { return path_ + "/service.log"; }
  // Held by the service.
  std::string ServiceLock() const { return path_ + "/service.lock"; }
  // Held by a command while it starts the service.
  std::string StartLock() const { return path_ + "/start.lock"; }
  // There while a service that was started on demand has not been stopped on purpose.
  std::string OnDemandMark() const { return path_ + "/on-demand"; }
  // There from `shunter env` to `shunter stop`: the service must not leave when idle.
  std::string PinMark() const { return path_ + "/pinned"; }
  // Shared by the commands that `shunter exec` runs, with the same effect.
  std::string UsersLock() const { return path_ + "/users.lock"; }

 private:
  std::string path_;
  std::string shared_;
};

}  // namespace shunter
