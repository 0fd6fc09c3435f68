#pragma once

#include <functional>
#include <string>

#include "api/auth/service_account_keys.h"
#include "net/http/message.h"

// The part of Google's IAM that signing a URL needs: a service account's keys, signBlob and
// generateAccessToken.
namespace shunter::server {

bool IsKeyRequest(const http::Request& request);
// For such a request: whether it makes, uploads or deletes a key.
bool ChangesKeys(const http::Request& request);

// Says whether the caller may delete a key.
using KeyCheck = std::function<Status(const auth::ServiceAccountKeys::Key&)>;

// `member` names the caller's token, if it is a team's. `project` goes into new key files.
StatusOr<Json> AnswerKeyRequest(const http::Request& request, auth::ServiceAccountKeys& keys,
                                const std::string& member, const std::string& project,
                                const KeyCheck& may_delete);

}  // namespace shunter::server
