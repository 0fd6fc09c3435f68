#pragma once

#include <functional>

#include "base/status.h"

namespace shunter::node {

// What `attempt` returns in a forked child. There is no way back out of a user namespace, and
// AppArmor may let a process into one and then refuse it an identity or any power there. So a child
// goes first. The process must have one thread.
Status TryInChild(const std::function<Status()>& attempt);

}  // namespace shunter::node
