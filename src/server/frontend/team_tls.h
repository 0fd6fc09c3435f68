#pragma once

#include <memory>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"
#include "net/http/tls.h"

namespace shunter::server {

// The certificate of the `listen` address. Thread-safe.
class TeamTls {
 public:
  // With no files of the site's, it is the service's own from `own_certificates`, which clients
  // know by its fingerprint.
  static StatusOr<std::unique_ptr<TeamTls>> Load(std::string certificate_file, std::string key_file,
                                                 const std::string& own_certificates);

  // Renewed files are taken up within a second. Until both are whole, the old ones serve.
  http::TlsServer Current();
  // "" for the site's.
  const std::string& OwnFingerprint() const { return fingerprint_; }

 private:
  Status ReadFiles() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::string certificate_file_;
  std::string key_file_;
  std::string fingerprint_;
  Mutex mutex_;
  http::TlsServer server_ ABSL_GUARDED_BY(mutex_);
  std::string content_ ABSL_GUARDED_BY(mutex_);
  Nanos read_time_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace shunter::server
