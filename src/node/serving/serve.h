#pragma once

#include <string>

#include "base/status.h"
#include "node/gang.h"

namespace shunter::serving {

// Whether the replica's command is a model's server.
bool IsServer(const node::Replica& replica);
// That command, with the supervisor program before it.
Strings WithFeeder(const std::string& program, const Strings& command);
// What the program then does. Returns its exit status.
StatusOr<int> Serve(const Strings& arguments);

}  // namespace shunter::serving
