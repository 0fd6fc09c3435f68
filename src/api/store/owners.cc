#include "api/store/owners.h"

#include <utility>

namespace shunter::store {
namespace {

thread_local std::string acting_member;

}  // namespace

ActingFor::ActingFor(std::string member)
    : outer_(std::exchange(acting_member, std::move(member))) {}

ActingFor::~ActingFor() { acting_member = std::move(outer_); }

const std::string& ActingFor::Member() { return acting_member; }

std::string OwnerRowOf(std::string_view name) {
  return name.starts_with("projects/") ? Format("owners/{}", name) : "";
}

StatusOr<std::string> OwnerOf(const Snapshot& snapshot, const std::string& name) {
  ASSIGN_OR_RETURN(const int64_t position, snapshot.PositionOf(name));
  if (position == 0) return NotFound("{} does not exist.", name);
  std::string owner;
  RETURN_IF_ERROR(snapshot.Sql()->Run("SELECT body FROM resources WHERE name = ?",
                                      {OwnerRowOf(name)}, [&](const Connection::Row& row) {
                                        owner = row.Bytes(0);
                                        return false;
                                      }));
  return owner;
}

StatusOr<StringMap> OwnersBelow(const Snapshot& snapshot, const std::string& name,
                                std::string_view collection) {
  StringMap owners;
  // '0' is the character after '/'.
  RETURN_IF_ERROR(snapshot.Sql()->Run(
      "SELECT part.name, coalesce(owner.body, '') FROM resources AS part "
      "LEFT JOIN resources AS owner ON owner.name = 'owners/' || part.name "
      "WHERE part.name >= ?1 || '/' AND part.name < ?1 || '0' AND part.collection GLOB '*/' || ?2",
      {name, collection}, [&](const Connection::Row& row) {
        owners.emplace(row.Bytes(0), row.Bytes(1));
        return true;
      }));
  return owners;
}

Status SetOwner(Transaction& transaction, const std::string& name, const std::string& member) {
  const std::string row = OwnerRowOf(name);
  if (member.empty()) return transaction.Sql()->Run("DELETE FROM resources WHERE name = ?", {row});
  return transaction.Sql()->Run(
      "INSERT INTO resources (name, collection, body) VALUES (?, 'owners', ?) "
      "ON CONFLICT (name) DO UPDATE SET body = excluded.body",
      {row, Connection::Blob{member}});
}

Status RecordOwnerIfNew(Transaction& transaction, const std::string& name,
                        const google::protobuf::Message& resource) {
  // shunter's own records, such as points and edges, are only parts of what they lie below.
  if (acting_member.empty() || OwnerRowOf(name).empty() ||
      resource.GetDescriptor()->file()->package() == "shunter")
    return OkStatus();
  ASSIGN_OR_RETURN(const int64_t position, transaction.PositionOf(name));
  return position == 0 ? SetOwner(transaction, name, acting_member) : OkStatus();
}

}  // namespace shunter::store
