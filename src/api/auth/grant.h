#pragma once

#include <string>

#include "api/auth/named_tokens.h"
#include "base/clock.h"

namespace shunter::auth {

// Says who made something that works without a token, such as a key or an upload's URL, and when.
struct Grant {
  // The name of a team's token; empty for the service's own user.
  std::string member;
  Nanos time = 0;

  // What a member made ends with the member's token, and a new token of that name does not revive
  // it.
  bool Holds(const NamedTokens& tokens) const;
};

}  // namespace shunter::auth
