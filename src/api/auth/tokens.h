#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace shunter::auth {

// Whom a token was made for. Both are empty for the service's own token.
struct Bearer {
  std::string shell;
  std::string attempt;
  // The replica of that attempt that the token says it is. This part is not signed.
  std::string replica;
};

// Every token is the service's secret or is derived from it, so none has to be stored.
class Tokens {
 public:
  static StatusOr<Tokens> Load(const std::string& path);
  static StatusOr<Tokens> LoadOrCreate(const std::string& path);

  const std::string& Secret() const { return secret_; }
  std::string ForShell(std::string_view shell) const { return Signed("shell", shell); }
  std::string ForAttempt(std::string_view attempt) const { return Signed("attempt", attempt); }
  std::string ForReplica(std::string_view attempt, std::string_view replica) const {
    return Format("{}.{}", ForAttempt(attempt), replica);
  }

  // UNAUTHENTICATED unless it is one of the above. The caller knows which attempts still run.
  StatusOr<Bearer> Verify(std::string_view token) const;

 private:
  std::string Signed(std::string_view kind, std::string_view id) const;

  std::string secret_;
};

}  // namespace shunter::auth
