#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "base/file.h"

namespace shunter {

// Accepts connections for the rest of the process's life, and runs `serve` on a thread of its own
// for each. One past `limit` at once is answered with HTTP 503 and closed.
void AcceptInBackground(std::vector<Fd> listeners, size_t limit, std::function<void(Fd)> serve);

}  // namespace shunter
