#pragma once

#include <memory>

#include "reduce/client/mesh.h"

// A leader passes its shared memory to the machine's other ranks over an abstract Unix socket. Only
// processes in its network namespace can reach that, and they must prove the secret as anywhere.
namespace shunter::reduce {

// Call it before making the mesh, since a rank that has reached that takes this for open.
Fd ListenForLocalRanks(const Token& group, uint32_t rank);

// Gives `memory` to the ranks that call. Destroy it on the mesh's first loop, or after Stop().
std::unique_ptr<Gate> OfferMemory(const Mesh& mesh, Fd listener, const Fd& memory);

// Waits until the leader has measured the network.
Fd AskForMemory(Mesh& mesh);

}  // namespace shunter::reduce
