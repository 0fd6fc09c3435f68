#pragma once

#include "base/clock.h"
#include "base/status.h"
#include "google/logging/v2/log_entry.pb.h"

namespace shunter::logs {

// Refuses an entry that is past a limit, or that some client could not read back. In one that it
// takes, it masks `secrets`, and turns numbers that JSON lacks into "NaN", "Infinity" and
// "-Infinity".
Status CheckAndClean(const Strings& secrets, Nanos now, google::logging::v2::LogEntry& entry);

}  // namespace shunter::logs
