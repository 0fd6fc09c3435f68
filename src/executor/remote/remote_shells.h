#pragma once

#include <map>
#include <string>

#include "base/status.h"
#include "node/remote/protocol.h"

// Stands in for a remote replica at its shells' mailboxes, which are in `shells_folder`.
namespace shunter::executor {

Status StorePrinted(const std::string& shells_folder, const remote::Report& report,
                    remote::Receipt& receipt);

// The open shells, each with the input that the agent has yet to confirm.
std::map<std::string, remote::ShellNews> TakeTyped(const std::string& shells_folder,
                                                   const remote::Inquiry& inquiry);

}  // namespace shunter::executor
