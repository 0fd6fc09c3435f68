#pragma once

#include "api/auth/service_account_keys.h"
#include "base/clock.h"
#include "net/http/message.h"

namespace shunter::storage {

// Whether the request's URL has a signature, of version 4 or 2.
bool IsSignedUrl(const http::Request& request);

// Returns the grant of the key that signed exactly this request, for a time that includes `now`.
// The errors are Google's.
StatusOr<auth::Grant> CheckSignedUrl(const http::Request& request,
                                     const auth::ServiceAccountKeys& keys, Nanos now);

}  // namespace shunter::storage
