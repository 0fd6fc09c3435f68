#pragma once

#include "api/rpc/method_table.h"
#include "google/logging/v2/logging.pb.h"
#include "services/logs/parts.h"

namespace shunter::logs {

// Serves TailLogEntries: the entries that arrive from now on. It reads them from their files at the
// client's pace, so none is ever suppressed. `session` is held until the feed is destroyed.
StatusOr<rpc::MethodTable::Feed> OpenTail(const Parts& parts,
                                          const google::logging::v2::TailLogEntriesRequest& request,
                                          std::shared_ptr<void> session);

}  // namespace shunter::logs
