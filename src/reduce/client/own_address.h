#pragma once

#include <span>

#include "reduce/sockets.h"

namespace shunter::reduce {

// Where other ranks can reach this machine: on the interface that the environment names, or else on
// the one that leads to the other machines that it knows of. It sends nothing.
Interface OwnInterface(std::span<const Endpoint> others);

// The same where only the environment tells of other machines.
Interface OwnInterface();

}  // namespace shunter::reduce
