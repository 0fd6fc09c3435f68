#include "api/auth/named_tokens.h"

#include <unistd.h>

#include "base/crypto.h"
#include "base/file.h"

namespace shunter::auth {
namespace {

constexpr std::string_view kPrefix = "member.";

// A record is the token's hash, its time of making, and "admin" for an administrator's.
NamedTokens::Entry EntryOfRecord(const std::string& name, std::string_view record) {
  const auto [time, role] = Cut(Cut(record, " ").second, " ");
  return {.name = name, .create_time = ParseInt(time).value_or(0), .admin = role == "admin"};
}

}  // namespace

// It is a file's name here, and a label's value on jobs.
Status NamedTokens::CheckName(std::string_view name) {
  if (!name.empty() && name.size() <= 63 && name[0] != '-' &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string_view::npos) {
    return OkStatus();
  }
  return InvalidArgument(
      "{} cannot name a token. Use up to 63 lower-case letters, digits, hyphens and underscores.",
      Quoted(name));
}

bool NamedTokens::IsOne(std::string_view token) { return token.starts_with(kPrefix); }

std::string NamedTokens::NameIn(std::string_view token) {
  return std::string(Cut(Cut(token, ".").second, ".").first);
}

StatusOr<std::string> NamedTokens::Create(const std::string& name, bool admin) const {
  RETURN_IF_ERROR(CheckName(name));
  RETURN_IF_ERROR(MakeFolders(folder_));
  ASSIGN_OR_RETURN(const Fd turn, WaitForLock(FileOf(".lock")));
  if (Exists(FileOf(name)))
    return InvalidArgument("There is a token named {} already. Revoke it first.", name);
  std::string token = Format("{}{}.{}", kPrefix, name, RandomHex(24));
  RETURN_IF_ERROR(ReplaceFile(FileOf(name),
                              Format("{} {}{}", Sha256(token), NowNanos(), admin ? " admin" : ""),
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
    entries.push_back(EntryOfRecord(name, ReadFile(FileOf(name)).value_or("")));
  }
  return entries;
}

StatusOr<NamedTokens::Entry> NamedTokens::Verify(std::string_view token) const {
  const std::string name = NameIn(token);
  const std::string record = CheckName(name).ok() ? ReadFile(FileOf(name)).value_or("") : "";
  if (SecretsEqual(Cut(record, " ").first, Sha256(token))) return EntryOfRecord(name, record);
  return Unauthenticated(
      "The token was revoked, or is not one of this service's. Ask for a new one, and run `shunter "
      "login` again.");
}

}  // namespace shunter::auth
