#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/file.h"
#include "cli/commands/commands.h"
#include "client/mount/public_mount.h"
#include "node/gang.h"

namespace shunter::cli {
namespace {

struct MountFlags {
  std::string bucket;
  std::string folder;
};

// As node::Mount asks.
void ReportAndWait() {
  WriteAll(STDOUT_FILENO, node::Mount::kReady).IgnoreError();
  const Fd nowhere = Open("/dev/null", O_WRONLY).value_or(Fd());
  dup2(nowhere.Get(), STDOUT_FILENO);
  dup2(nowhere.Get(), STDERR_FILENO);
  ReadToEnd(STDIN_FILENO).IgnoreError();
}

}  // namespace

void AddMountCommand(const Command& top) {
  const Command command = top.HiddenSubcommand("mount-public");
  auto flags = std::make_shared<MountFlags>();
  command.Add("BUCKET", flags->bucket, "A public bucket's name");
  command.Add("FOLDER", flags->folder, "Where to show it");
  command.Runs([flags](Context& /*context*/) -> StatusOr<int> {
    const Status status = mount::MountPublicBucket(flags->bucket, flags->folder, ReportAndWait);
    // Bare, since it becomes part of a notice in the job's log.
    if (!status.ok()) WriteAll(STDERR_FILENO, MessageOf(status)).IgnoreError();
    std::_Exit(status.ok() ? kExitSuccess : kExitFailure);
  });
}

}  // namespace shunter::cli
