#include "api/auth/named_tokens.h"

#include <unistd.h>

#include "base/crypto.h"
#include "base/file.h"

namespace shunter::auth {
namespace {

constexpr std::string_view kPrefix = "member.";

// It is a file's name here, and a label's value on jobs.
Status CheckName(std::string_view name) {
  if (!name.empty() && name.size() <= 63 && name[0] != '-' &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string_view::npos) {
    return OkStatus();
  }
  return InvalidArgument(
      "{} cannot name a token. Use up to 63 lower-case letters, digits, hyphens and underscores.",
      Quoted(name));
}

}  // namespace

bool NamedTokens::IsOne(std::string_view token) { return token.starts_with(kPrefix); }

StatusOr<std::string> NamedTokens::Create(const std::string& name) const {
  RETURN_IF_ERROR(CheckName(name));
  RETURN_IF_ERROR(MakeFolders(folder_));
  ASSIGN_OR_RETURN(const Fd turn, WaitForLock(FileOf(".lock")));
  if (Exists(FileOf(name)))
    return InvalidArgument("There is a token named {} already. Revoke it first.", name);
  std::string token = Format("{}{}.{}", kPrefix, name, RandomHex(24));
  RETURN_IF_ERROR(ReplaceFile(FileOf(name), Format("{} {}", Sha256(token), NowNanos()),
                              Durability::kSurvivesPowerLoss));
  return token;
}

Status NamedTokens::Revoke(const std::string& name) const {
  RETURN_IF_ERROR(CheckName(name));
  if (unlink(FileOf(name).c_str()) == 0) return SyncFolder(folder_);
  if (errno != ENOENT) return SystemError("Cannot revoke {}", name);
  return NotFound("There is no token named {}. `shunter tokens list` shows them.", name);
}

std::vector<NamedTokens::Entry> NamedTokens::List() const {
  std::vector<Entry> entries;
  for (const std::string& name : ListFolder(folder_).value_or(Strings())) {
    if (!CheckName(name).ok()) continue;
    const std::string record = ReadFile(FileOf(name)).value_or("");
    entries.push_back({.name = name, .create_time = ParseInt(Cut(record, " ").second).value_or(0)});
  }
  return entries;
}

StatusOr<std::string> NamedTokens::Verify(std::string_view token) const {
  const std::string_view name = Cut(Cut(token, ".").second, ".").first;
  const std::string record = CheckName(name).ok() ? ReadFile(FileOf(name)).value_or("") : "";
  if (SecretsEqual(Cut(record, " ").first, Sha256(token))) return std::string(name);
  return Unauthenticated(
      "The token was revoked, or is not one of this service's. Ask for a new one, and run `shunter "
      "login` again.");
}

}  // namespace shunter::auth
