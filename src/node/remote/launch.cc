#include "node/remote/launch.h"

#include "base/crypto.h"
#include "base/mutex.h"
#include "node/remote/protocol.h"

namespace shunter::node {
namespace {

// A program's path is named by its content, so one reading will do.
StatusOr<std::string> HashOfProgram(const std::string& path) {
  static Mutex mutex;
  static StringMap known;
  const MutexLock lock(mutex);
  if (!known.contains(path)) {
    ASSIGN_OR_RETURN(const std::string hash, Sha256OfFile(path));
    known[path] = hash;
  }
  return known[path];
}

}  // namespace

StatusOr<RemoteLaunch> RemoteLaunchOf(const AttemptSpec& spec) {
  const std::string secret_file = spec.Folder().Secret();
  if (!Exists(secret_file))
    RETURN_IF_ERROR(ReplaceFile(secret_file, RandomHex(32), Durability::kSurvivesProcess));
  remote::Ticket ticket{.attempt = spec.Id()};
  ASSIGN_OR_RETURN(ticket.secret, ReadFile(secret_file));
  ASSIGN_OR_RETURN(ticket.address, ReadFile(JoinPath(spec.endpoint_folder, kEndpointAddress)));
  ASSIGN_OR_RETURN(ticket.authority_pem,
                   ReadFile(JoinPath(spec.endpoint_folder, kEndpointAuthority)));
  ASSIGN_OR_RETURN(std::string hash, HashOfProgram(spec.program));
  return RemoteLaunch{.program = spec.program,
                      .program_sha256 = std::move(hash),
                      .address = ticket.address,
                      .ticket = DumpJson(ticket)};
}

Strings RemoteCommand(const std::string& program, const std::string& folder, size_t first,
                      const std::string& index_variable) {
  return {program, "remote", folder, std::to_string(first), "@" + index_variable};
}

}  // namespace shunter::node
