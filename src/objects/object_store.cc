#include "objects/object_store.h"

#include <algorithm>
#include <cstdlib>

#include "base/clock.h"
#include "objects/buckets.h"
#include "objects/object_name.h"

namespace shunter::objects {
namespace {

// A file's times tick coarsely. One that changed this recently could change again unnoticed.
constexpr Nanos kSettlingTime = 50 * kMillisecond;

std::string KeyOf(const Bucket& bucket, std::string_view name) {
  return Format("{}/o/{}", BucketKey(bucket.Name()), name);
}

ObjectIndexEntry FactsOf(const Bucket& bucket, std::string_view name, const struct stat& info) {
  ObjectIndexEntry facts;
  facts.set_name(KeyOf(bucket, name));
  if (bucket.HasLastingInodes()) facts.set_inode(info.st_ino);
  facts.set_size(S_ISDIR(info.st_mode) ? 0 : info.st_size);
  facts.set_modified_nanos(NanosOf(info.st_mtim));
  facts.set_changed_nanos(NanosOf(info.st_ctim));
  // Unlike the time of modification, no program can set this one back.
  facts.set_generation(facts.changed_nanos() / kMicrosecond);
  facts.set_metageneration(1);
  return facts;
}

// tar keeps whole seconds, and other tools round to microseconds.
bool IsCopy(const ObjectIndexEntry& copy, const ObjectIndexEntry& original) {
  const Nanos precision = copy.modified_nanos() % kSecond == 0 ? kSecond : kMicrosecond;
  return copy.size() == original.size() &&
         std::abs(copy.modified_nanos() - original.modified_nanos()) < precision;
}

bool SameFile(const ObjectIndexEntry& a, const ObjectIndexEntry& b) {
  return a.size() == b.size() && a.modified_nanos() == b.modified_nanos() &&
         a.inode() == b.inode() && a.changed_nanos() == b.changed_nanos();
}

// What the index adds to the facts that a file gives.
ObjectIndexEntry WithIndexed(ObjectIndexEntry facts, const ObjectIndexEntry& indexed) {
  if (SameFile(facts, indexed)) return indexed;
  // A copied state folder has new inodes, and must not lose its users' metadata over that.
  if (IsCopy(facts, indexed)) {
    facts.set_attributes_json(indexed.attributes_json());
    facts.set_metageneration(indexed.metageneration());
  }
  facts.set_generation(std::max(facts.generation(), indexed.generation() + 1));
  return facts;
}

void SetHashes(const Hashes& hashes, ObjectIndexEntry& facts) {
  if (hashes.crc32c) facts.set_crc32c(*hashes.crc32c);
  if (!hashes.md5.empty()) facts.set_md5(hashes.md5);
}

Status NoSuchObject(const Bucket& bucket, std::string_view name) {
  return NotFound("No such object: {}/{}", bucket.Name(), name);
}

}  // namespace

Json Object::Attributes() const {
  if (facts.attributes_json().empty()) return Json::object();
  return ParseJsonObject(facts.attributes_json()).value_or(Json::object());
}

Status Preconditions::Check(const Object* current) const {
  const int64_t actual = current == nullptr ? 0 : current->facts.generation();
  const int64_t meta = current == nullptr ? 0 : current->facts.metageneration();
  if (generation_match.value_or(actual) == actual && generation_not_match != actual &&
      metageneration_match.value_or(meta) == meta && metageneration_not_match != meta) {
    return OkStatus();
  }
  return FailedPrecondition(
      "At least one of the pre-conditions you specified did not hold: the object {}.",
      current == nullptr ? "does not exist"
                         : Format("has generation {} and metageneration {}", actual, meta));
}

StatusOr<OpenedObject> ObjectStore::Open(const Bucket& bucket, const std::string& name,
                                         const Preconditions& conditions) {
  const std::scoped_lock lock(LockOf(bucket, name));
  return FindMatching(bucket, name, conditions);
}

StatusOr<ObjectStore::Page> ObjectStore::List(const Bucket& bucket, const ListQuery& query) {
  ASSIGN_OR_RETURN(ListPage names, ListNames(bucket, query, [&](const std::string& folder) {
                     return IsIndexed(bucket, folder);
                   }));
  Page page{.prefixes = std::move(names.prefixes), .next = std::move(names.next)};
  for (const std::string& name : names.objects) {
    StatusOr<OpenedObject> opened = Open(bucket, name, {});
    if (absl::IsNotFound(opened.status())) continue;  // Removed in the meantime.
    RETURN_IF_ERROR(opened.status());
    page.objects.push_back(std::move(opened->object));
  }
  return page;
}

void ObjectStore::AddHashes(const Bucket& bucket, std::span<Object> objects, HashDemand demand) {
  std::vector<Object*> settled;
  for (Object& object : objects) {
    const bool needs_md5 = demand.md5 && object.facts.md5().empty();
    const bool needs_crc = demand.crc32c && !object.facts.has_crc32c();
    if ((!needs_md5 && !needs_crc) || object.facts.size() > demand.byte_budget) continue;
    demand.byte_budget -= object.facts.size();
    const Nanos began = NowNanos();
    const StatusOr<OpenedObject> before = Open(bucket, object.name, {});
    Hasher hasher(needs_md5);
    if (!before.ok() || (before->file.IsOpen() && !hasher.AddFile(before->file.Get()).ok()))
      continue;
    // A file that a job is still writing has no hash that would be true of the size reported.
    const StatusOr<OpenedObject> after = Open(bucket, object.name, {});
    if (!after.ok() || !SameFile(after->object.facts, object.facts)) continue;
    SetHashes(hasher.Result(), object.facts);
    if (before->file.IsOpen() && began - object.facts.changed_nanos() > kSettlingTime)
      settled.push_back(&object);
  }
  if (settled.empty()) return;
  LogIfError(store_->Write([&](store::Transaction& transaction) {
    for (const Object* object : settled) {
      // A request may have changed the object since; what it stored must stand.
      auto stored =
          transaction.Get<ObjectIndexEntry>(object->facts.name()).value_or(ObjectIndexEntry());
      if (std::pair(stored.generation(), stored.metageneration()) >
          std::pair(object->facts.generation(), object->facts.metageneration()))
        continue;
      RETURN_IF_ERROR(transaction.Put(object->facts));
    }
    return OkStatus();
  }));
}

StatusOr<Object> ObjectStore::Publish(const Bucket& bucket, const std::string& name,
                                      StagedFile& content, const Json& attributes,
                                      const Preconditions& conditions) {
  ASSIGN_OR_RETURN(const std::string path, PathOfObject(name));
  const bool is_folder = name.ends_with('/');
  if (is_folder && content.Size() > 0) {
    return InvalidArgument(
        "{} ends in a slash, which makes it a folder here, so it cannot have content.",
        Quoted(name));
  }
  // An exact time, so that any later write through /gcs is sure to change it.
  const Nanos now = NowNanos();
  const timespec exact{.tv_sec = now / kSecond, .tv_nsec = now % kSecond};
  futimens(content.File(), std::array{exact, exact}.data());
  RETURN_IF_ERROR(content.Sync());

  const std::scoped_lock lock(LockOf(bucket, name));
  const StatusOr<OpenedObject> current = Find(bucket, name);
  if (!current.ok() && !absl::IsNotFound(current.status())) return current.status();
  RETURN_IF_ERROR(conditions.Check(current.ok() ? &current->object : nullptr));
  Fd folder;
  if (is_folder) {
    ASSIGN_OR_RETURN(folder, bucket.MakeFolder(path));
  } else {
    RETURN_IF_ERROR(bucket.MoveIn(content.Path(), path));
  }

  struct stat info{};
  if (fstat(is_folder ? folder.Get() : content.File(), &info) != 0)
    return SystemError("Cannot examine {}", Quoted(name));
  Object object{.bucket = bucket.Name(), .name = name, .facts = FactsOf(bucket, name, info)};
  object.facts.set_generation(std::max(NowNanos() / kMicrosecond,
                                       current.ok() ? current->object.facts.generation() + 1 : 0));
  object.facts.set_attributes_json(DumpJson(attributes));
  SetHashes(content.ContentHashes(), object.facts);
  RETURN_IF_ERROR(Save(object));
  return object;
}

StatusOr<Object> ObjectStore::Update(const Bucket& bucket, const std::string& name,
                                     const Preconditions& conditions,
                                     const std::function<void(Json&)>& edit) {
  const std::scoped_lock lock(LockOf(bucket, name));
  ASSIGN_OR_RETURN(OpenedObject opened, FindMatching(bucket, name, conditions));
  Object& object = opened.object;
  Json attributes = object.Attributes();
  edit(attributes);
  object.facts.set_attributes_json(DumpJson(attributes));
  object.facts.set_metageneration(object.facts.metageneration() + 1);
  RETURN_IF_ERROR(Save(object));
  return std::move(object);
}

Status ObjectStore::Delete(const Bucket& bucket, const std::string& name,
                           const Preconditions& conditions) {
  ASSIGN_OR_RETURN(const std::string path, PathOfObject(name));
  const std::scoped_lock lock(LockOf(bucket, name));
  RETURN_IF_ERROR(FindMatching(bucket, name, conditions).status());
  // A folder that has objects in it stays, as a mere prefix.
  const bool is_folder = name.ends_with('/');
  Status removed = bucket.Remove(path, is_folder);
  if (!removed.ok() && (!is_folder || absl::IsPermissionDenied(removed))) return removed;
  RETURN_IF_ERROR(store_->WriteUrgently(
      [&](store::Transaction& transaction) { return transaction.Delete(KeyOf(bucket, name)); }));
  if (removed.ok()) RemoveEmptyFoldersAbove(bucket, name);
  return OkStatus();
}

std::mutex& ObjectStore::LockOf(const Bucket& bucket, const std::string& name) {
  return locks_[std::hash<std::string>()(KeyOf(bucket, name)) % locks_.size()];
}

StatusOr<OpenedObject> ObjectStore::Find(const Bucket& bucket, const std::string& name) {
  ASSIGN_OR_RETURN(const std::string path, PathOfObject(name));
  const bool is_folder = name.ends_with('/');
  StatusOr<Bucket::Node> node = is_folder ? bucket.OpenFolder(path) : bucket.OpenFile(path);
  if (absl::IsNotFound(node.status())) return NoSuchObject(bucket, name);
  RETURN_IF_ERROR(node.status());

  OpenedObject opened{.object = {.bucket = bucket.Name(),
                                 .name = name,
                                 .facts = FactsOf(bucket, name, node->info)}};
  ObjectIndexEntry& facts = opened.object.facts;
  const StatusOr<ObjectIndexEntry> indexed = store_->Get<ObjectIndexEntry>(facts.name());
  if (!indexed.ok() && !absl::IsNotFound(indexed.status())) return indexed.status();
  if (indexed.ok()) facts = is_folder ? *indexed : WithIndexed(facts, *indexed);
  if (!is_folder) {
    opened.file = std::move(node->fd);
  } else if (!indexed.ok() &&
             !bucket.Entries(path).value_or(std::vector<Bucket::Entry>()).empty()) {
    return NoSuchObject(bucket, name);
  }
  return opened;
}

StatusOr<OpenedObject> ObjectStore::FindMatching(const Bucket& bucket, const std::string& name,
                                                 const Preconditions& conditions) {
  ASSIGN_OR_RETURN(OpenedObject opened, Find(bucket, name));
  if (conditions.generation && conditions.generation != opened.object.facts.generation())
    return NoSuchObject(bucket, name);
  RETURN_IF_ERROR(conditions.Check(&opened.object));
  return opened;
}

bool ObjectStore::IsIndexed(const Bucket& bucket, const std::string& name) {
  return store_->Get<ObjectIndexEntry>(KeyOf(bucket, name)).ok();
}

Status ObjectStore::Save(const Object& object) {
  return store_->Write(
      [&](store::Transaction& transaction) { return transaction.Put(object.facts); });
}

// On Google a prefix is gone with its last object. Left here, it would be an object itself.
void ObjectStore::RemoveEmptyFoldersAbove(const Bucket& bucket, std::string name) {
  while (true) {
    name.pop_back();
    name.erase(name.rfind('/') + 1);
    const StatusOr<std::string> path = PathOfObject(name);
    if (!path.ok() || IsIndexed(bucket, name) || !bucket.Remove(*path, /*is_folder=*/true).ok())
      return;
  }
}

}  // namespace shunter::objects
