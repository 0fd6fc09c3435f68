#include "node/agent/claims.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/short_path.h"

namespace shunter::node {

Status MakeClaim(const AttemptFolder& folder, const std::string& replica, const Claim& claim) {
  const std::string draft = Format("{}/claim-{}", folder.Scratch(), RandomHex(8));
  RETURN_IF_ERROR(WriteFile(draft, Format("{} {}", claim.address, claim.port)));
  Status status;
  if (link(ShortPath(draft).Get(), ShortPath(folder.ClaimOf(replica)).Get()) != 0) {
    status = SystemError("Cannot claim {}", replica);
    // NFS may do the work, lose the answer, and refuse the second try.
    if (struct stat info{}; stat(draft.c_str(), &info) == 0 && info.st_nlink == 2)
      status = OkStatus();
  }
  unlink(ShortPath(draft).Get());
  return status;
}

StatusOr<Claim> ReadClaim(const AttemptFolder& folder, const std::string& replica) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(folder.ClaimOf(replica)));
  const auto [address, port] = Cut(text, " ");
  const std::optional<int64_t> number = ParseInt(port);
  if (!number) return DamagedFile(folder.ClaimOf(replica));
  return Claim{.address = std::string(address), .port = static_cast<int>(*number)};
}

StatusOr<Strings> ClaimedReplicas(const AttemptFolder& folder) {
  return ListFolder(folder.Claims());
}

}  // namespace shunter::node
