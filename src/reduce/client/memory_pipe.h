#pragma once

#include <array>

#include "reduce/loop.h"

namespace shunter::reduce {

// The two ends of a connection within one loop. It spares the kernel what a rank sends to its own
// lane.
std::array<NewStream, 2> MemoryPipe();

}  // namespace shunter::reduce
