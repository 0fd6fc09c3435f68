#pragma once

#include "api/rpc/method_table.h"
#include "services/logs/parts.h"

namespace shunter::logs {

// Cloud Logging's LoggingServiceV2, over the folders below `parts.root`.
void AddLoggingMethods(const Parts& parts, rpc::MethodTable& methods);

}  // namespace shunter::logs
