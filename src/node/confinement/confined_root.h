#pragma once

#include <string>

#include "node/attempt_spec.h"
#include "node/confinement/machine_view.h"

// The files and variables of a member's replica that runs on this machine's own software.
namespace shunter::node {

// The error says why not, and how to mend that. It finds out by running bubblewrap.
Status CheckCanConfine();

// What all of an attempt's replicas on this machine see. It makes the folders that they write to.
StatusOr<SandboxMounts> SharedMountsOf(const AttemptSpec& spec);
// Those, with a new home folder and /tmp for this replica, as Sandbox::confined_root takes them.
StatusOr<Strings> ConfinedRootOf(const AttemptSpec& spec, const Replica& replica,
                                 SandboxMounts mounts);

// Where a confined replica has its home folder. It covers that of this process's user, so that the
// software which is shown below it is found where it expects to be.
std::string ConfinedHome();
// Of this process's variables, those that tell of the machine's software and devices.
StringMap VariablesForConfined(StringMap variables);
// A confined replica cannot see the attempt's own stop file, so its agent keeps the two in step.
std::string ConfinedStopFile(const AttemptFolder& folder);

}  // namespace shunter::node
