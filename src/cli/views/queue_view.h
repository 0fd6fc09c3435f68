#pragma once

#include <string>

#include "base/json.h"
#include "client/connection.h"

// How the service's queue looks on a terminal.
namespace shunter::cli {

Status PrintQueue(const Json& queue);

// By id, the GPUs that each of these jobs holds, or its place and why it waits. Other jobs are left
// out, and so are all where the target has no queue to show.
StringMap QueueNotesOf(client::Connection& connection, const Strings& ids);

}  // namespace shunter::cli
