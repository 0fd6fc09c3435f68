#pragma once

#include "node/confinement/machine_view.h"

// Finds the software of this machine. Nothing that a job chooses may be passed here.
namespace shunter::node {

// The system's programs, libraries and public settings, and the drivers of GPUs.
void ShowSystem(MachineView& view);

// The folders of `program_path` with the installations that they belong to or link to, and the
// libraries that `variables` name.
void ShowSoftware(const Strings& program_path, const StringMap& variables, MachineView& view);

}  // namespace shunter::node
