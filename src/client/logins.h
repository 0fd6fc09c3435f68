#pragma once

#include <string>

#include "client/connection.h"

// The teams' services that the user has logged in to. Each is a target of that name.
namespace shunter::client {

// Stored as JSON: only add fields.
struct Login {
  // "https://HOST:PORT".
  std::string url;
  std::string token;
  // How its certificate is trusted: by its key, by these roots, or else by the system's.
  std::string fingerprint;
  std::string roots_pem;
};

// One with no token yet, from what a user has typed. The last two may be empty.
StatusOr<Login> LoginTo(const std::string& url, const std::string& fingerprint,
                        const std::string& roots_file);

Strings LoginNames();
// It also holds what Google's clients need for that service.
std::string LoginFolder(const std::string& name);
StatusOr<Login> LoadLogin(const std::string& name);
Status StoreLogin(const std::string& name, const Login& login);

class TeamConnection final : public Connection {
 public:
  explicit TeamConnection(Login login);

  StatusOr<http::ClientResponse> Send(http::ClientRequest request) override;
  std::string Member() const override;

 private:
  Login login_;
  http::Client http_;
};

}  // namespace shunter::client
