#pragma once

#include "client/job_client.h"

namespace shunter::client {

// Waits for a shunter service whose answer was `absence`, until it is worth asking again.
// `was_cut_off` says that the answer before was missing too.
Status AwaitReturn(const Connection& connection, const Status& absence, bool was_cut_off,
                   const WatchOptions& options);

}  // namespace shunter::client
