#pragma once

#include "api/store/store.h"
#include "net/http/message.h"

namespace shunter::studies {

// GET /shunter/v1/trials:stopped, which docs/api.md describes. Google's Trial does not say whether
// it was stopped early.
StatusOr<http::Response> ListStoppedTrials(const http::Request& request, store::Store& store);

}  // namespace shunter::studies
