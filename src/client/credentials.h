#pragma once

#include <string>

#include "base/json.h"
#include "client/backoff.h"

namespace shunter::client {

// Google's application default credentials: a user's, a service account's key, an impersonation, or
// the metadata server's.
class Credentials {
 public:
  // Reads files and variables, and calls nobody. The metadata server is never probed for: it is
  // used only if `use_metadata_server` or GCE_METADATA_HOST says that there is one.
  static StatusOr<Credentials> Find(bool use_metadata_server);

  // An access token, renewed when it is near its end.
  StatusOr<std::string> Token(const Notifier& notify);
  // For a token that was refused.
  void Forget() { good_until_ = 0; }

  // The project that the user has chosen to bill calls to, or "".
  std::string QuotaProject() const;

 private:
  Credentials(Json file, std::string source) : file_(std::move(file)), source_(std::move(source)) {}

  Json file_;
  // Where they came from, for messages.
  std::string source_;
  std::string token_;
  Nanos good_until_ = 0;
};

}  // namespace shunter::client
