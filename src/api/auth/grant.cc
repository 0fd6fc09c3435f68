#include "api/auth/grant.h"

#include <algorithm>

namespace shunter::auth {

bool Grant::Holds(const NamedTokens& tokens) const {
  return member.empty() || std::ranges::any_of(tokens.List(), [&](const NamedTokens::Entry& token) {
           return token.name == member && token.create_time <= time;
         });
}

}  // namespace shunter::auth
