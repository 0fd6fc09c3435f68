#include "services/storage/object_store.h"

#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/mutex.h"
#include "services/storage/buckets.h"
#include "services/storage/object_name.h"

namespace shunter::storage {
namespace {

// Stored among an object's attributes: the generation that was uploaded with its MD5.
constexpr const char* kMd5Generation = "md5Generation";

Json StoredAttributes(const ObjectIndexEntry& facts) {
  if (facts.attributes_json().empty()) return Json::object();
  return ParseJsonObject(facts.attributes_json()).value_or(Json::object());
}

ObjectIndexEntry FactsOf(const Bucket& bucket, std::string_view name, const struct stat& info,
                         Activity activity = Activity::kSettled) {
  ObjectIndexEntry facts;
  facts.set_name(ObjectKey(bucket.Name(), name));
  if (bucket.HasLastingInodes()) facts.set_inode(info.st_ino);
  facts.set_size(S_ISDIR(info.st_mode) ? 0 : info.st_size);
  facts.set_modified_nanos(NanosOf(info.st_mtim));
  // A file that has not settled may yet change under the same time. Its facts are made a little
  // older, so that they and their generation are never taken for those of the settled file.
  facts.set_changed_nanos(NanosOf(info.st_ctim) -
                          (activity == Activity::kSettled ? 0 : kMicrosecond));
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
  // The indexed generation may be ahead of the file's clock. Each later version still gets its own.
  const Nanos elapsed = std::max<Nanos>(facts.changed_nanos() - indexed.changed_nanos(), 0);
  facts.set_generation(
      std::max(facts.generation(), indexed.generation() + 1 + (elapsed / kMicrosecond)));
  return facts;
}

int64_t GenerationAfter(int64_t previous) {
  return std::max(NowNanos() / kMicrosecond, previous + 1);
}

void SetHashes(const Hashes& hashes, ObjectIndexEntry& facts) {
  if (hashes.crc32c) facts.set_crc32c(*hashes.crc32c);
  if (!hashes.md5.empty()) facts.set_md5(hashes.md5);
}

void ClearHashes(ObjectIndexEntry& facts) {
  facts.clear_crc32c();
  facts.clear_md5();
}

Status NoSuchObject(const Bucket& bucket, std::string_view name) {
  return NotFound("No such object: {}/{}", bucket.Name(), name);
}

// Nothing if the file changed meanwhile: no hash would then be true of the size that was reported.
std::optional<Hashes> HashesOf(const OpenedObject& opened, bool with_md5) {
  Hasher hasher(with_md5);
  if (!opened.readable.ok() || opened.activity != Activity::kSettled) return std::nullopt;
  if (!opened.file.IsOpen()) return hasher.Result();
  if (!hasher.AddFile(opened.file.Get()).ok() ||
      ActivitySince(opened.file.Get(), opened.info).value_or(Activity::kChanging) !=
          Activity::kSettled)
    return std::nullopt;
  return hasher.Result();
}

StatusOr<struct stat> PlaceFolder(const Bucket& bucket, const std::string& path) {
  ASSIGN_OR_RETURN(const Fd folder, bucket.MakeFolder(path));
  struct stat info{};
  if (fstat(folder.Get(), &info) != 0) return SystemError("Cannot examine {}", Quoted(path));
  return info;
}

StatusOr<struct stat> PlaceFile(const Bucket& bucket, const std::string& path,
                                const StagedFile& content,
                                const std::optional<Bucket::Occupant>& expected) {
  struct stat staged{};
  struct stat placed{};
  if (fstat(content.File(), &staged) != 0) return SystemError("Cannot examine {}", Quoted(path));
  RETURN_IF_ERROR(bucket.MoveIn(content.Path(), path, expected));
  if (fstat(content.File(), &placed) != 0) return SystemError("Cannot examine {}", Quoted(path));
  // A job may have written to it already, and the upload's hashes must not pass for that version's.
  if (bucket.HasLastingInodes()) {
    placed.st_size = staged.st_size;
    placed.st_mtim = staged.st_mtim;
  }
  return placed;
}

}  // namespace

Json Object::Attributes() const {
  Json attributes = StoredAttributes(facts);
  attributes.erase(kMd5Generation);
  return attributes;
}

bool Object::HasMd5ETag() const {
  return !facts.md5().empty() &&
         JsonInt(StoredAttributes(facts), kMd5Generation) == facts.generation();
}

bool Preconditions::Any() const {
  return generation || generation_match || generation_not_match || metageneration_match ||
         metageneration_not_match;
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
                                         const Preconditions& conditions, Scrutiny scrutiny) {
  const MutexLock lock(LockOf(bucket, name));
  return FindMatching(bucket, name, conditions, scrutiny);
}

StatusOr<ObjectStore::Page> ObjectStore::List(const Bucket& bucket, const ListQuery& query,
                                              Scrutiny scrutiny) {
  const FolderRules rules{
      .is_object = [&](const std::string& folder) { return IsFolderObject(bucket, folder); },
      .is_hidden = [&](const std::string& folder) { return deleted_.IsHidden(bucket, folder); }};
  ASSIGN_OR_RETURN(ListPage names, ListNames(bucket, query, rules, folders_));
  Page page{.prefixes = std::move(names.prefixes),
            .skipped = std::move(names.skipped),
            .next = std::move(names.next)};
  if (!page.prefixes.empty()) page.last = page.prefixes.back();
  if (!names.objects.empty()) page.last = std::max(page.last, names.objects.back());
  const Nanos asked_at = NowNanos();
  for (const std::string& name : names.objects) {
    const MutexLock lock(LockOf(bucket, name));
    StatusOr<OpenedObject> opened = Find(bucket, name, scrutiny, asked_at);
    if (opened.ok()) {
      page.objects.push_back(std::move(opened->object));
    } else if (absl::IsPermissionDenied(opened.status())) {
      page.skipped.push_back({.name = name, .obstacle = Obstacle::kUnreadable});
    } else if (!absl::IsNotFound(opened.status())) {  // It may have been removed in the meantime.
      return opened.status();
    }
  }
  return page;
}

void ObjectStore::AddHashes(const Bucket& bucket, std::span<Object> objects, HashDemand demand) {
  // In memory only a reading of the file tells whether its remembered hashes are still true.
  const bool in_memory = bucket.System() == FileSystem::kMemory;
  std::vector<const Object*> learnt;
  for (Object& object : objects) {
    if (in_memory) ClearHashes(object.facts);
    if (!demand.IsMetBy(object.facts) && object.facts.size() <= demand.byte_budget) {
      demand.byte_budget -= object.facts.size();
      if (ComputeHashes(bucket, object, demand)) learnt.push_back(&object);
    }
  }
  if (learnt.empty()) return;
  LogIfError(store_->Write([&](store::Transaction& transaction) {
    for (const Object* object : learnt) {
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

bool ObjectStore::ComputeHashes(const Bucket& bucket, Object& object, const HashDemand& demand) {
  const StatusOr<OpenedObject> opened = Open(bucket, object.name, {});
  if (!opened.ok() || !SameFile(opened->object.facts, object.facts)) return false;
  if (bucket.System() == FileSystem::kMemory) object.facts = opened->object.facts;
  if (demand.IsMetBy(object.facts)) return false;
  const std::optional<Hashes> hashes = HashesOf(*opened, demand.md5);
  if (!hashes || (object.facts.has_crc32c() && object.facts.crc32c() != hashes->crc32c))
    return false;
  SetHashes(*hashes, object.facts);
  return opened->file.IsOpen();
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
  SetUniqueModificationTime(content.File());
  RETURN_IF_ERROR(content.Sync());

  const MutexLock lock(LockOf(bucket, name));
  std::optional<Bucket::Occupant> expected;
  if (conditions.Any()) expected = bucket.OccupantOf(path);
  const StatusOr<OpenedObject> current =
      Find(bucket, name, expected ? Scrutiny::kContent : Scrutiny::kExistence, NowNanos());
  if (!current.ok() && !absl::IsNotFound(current.status())) return current.status();
  RETURN_IF_ERROR(conditions.Check(current.ok() ? &current->object : nullptr));
  // What is no object, such as a dangling link, is not replaced either. A folder is a clash.
  if (expected && !current.ok()) expected->info.reset();
  NoteNewFolders(bucket, name);
  const int64_t generation = GenerationAfter(current.ok() ? current->object.facts.generation() : 0);

  ASSIGN_OR_RETURN(const struct stat info, is_folder ? PlaceFolder(bucket, path)
                                                     : PlaceFile(bucket, path, content, expected));
  Object object{.bucket = bucket.Name(), .name = name, .facts = FactsOf(bucket, name, info)};
  object.facts.set_generation(generation);
  SetHashes(content.ContentHashes(), object.facts);
  Json stored = attributes;
  // The hashes of a file in memory are not given with every answer.
  if (!object.facts.md5().empty() && bucket.System() != FileSystem::kMemory)
    stored[kMd5Generation] = generation;
  object.facts.set_attributes_json(DumpJson(stored));
  RETURN_IF_ERROR(Save(object));
  return object;
}

StatusOr<Object> ObjectStore::Update(const Bucket& bucket, const std::string& name,
                                     const Preconditions& conditions,
                                     const std::function<void(Json&)>& edit) {
  const MutexLock lock(LockOf(bucket, name));
  ASSIGN_OR_RETURN(OpenedObject opened, FindMatching(bucket, name, conditions, Scrutiny::kContent));
  Object& object = opened.object;
  Json attributes = object.Attributes();
  edit(attributes);
  if (object.HasMd5ETag()) attributes[kMd5Generation] = object.facts.generation();
  object.facts.set_attributes_json(DumpJson(attributes));
  object.facts.set_metageneration(object.facts.metageneration() + 1);
  RETURN_IF_ERROR(Save(object));
  return std::move(object);
}

Mutex& ObjectStore::LockOf(const Bucket& bucket, const std::string& name) {
  return locks_[std::hash<std::string>()(ObjectKey(bucket.Name(), name)) % locks_.size()];
}

StatusOr<OpenedObject> ObjectStore::Find(const Bucket& bucket, const std::string& name,
                                         Scrutiny scrutiny, Nanos asked_at) {
  ASSIGN_OR_RETURN(const std::string path, PathOfObject(name));
  const bool is_folder = name.ends_with('/');
  OpenedObject opened{.object = {.bucket = bucket.Name(), .name = name}, .system = bucket.System()};
  StatusOr<Bucket::Node> node = is_folder ? bucket.FindFolder(path) : bucket.OpenFile(path);
  // A file that may not be read can still be listed, replaced and deleted.
  if (!is_folder && absl::IsPermissionDenied(node.status()))
    opened.readable = std::exchange(node, bucket.FindFile(path)).status();
  if (absl::IsNotFound(node.status())) return NoSuchObject(bucket, name);
  RETURN_IF_ERROR(node.status());
  opened.info = node->info;

  ObjectIndexEntry& facts = opened.object.facts;
  facts = FactsOf(bucket, name, opened.info);
  const StatusOr<ObjectIndexEntry> indexed = store_->Get<ObjectIndexEntry>(facts.name());
  if (!indexed.ok() && !absl::IsNotFound(indexed.status())) return indexed.status();
  if (is_folder) {
    if (!IsFolderObject(bucket, name)) return NoSuchObject(bucket, name);
    if (indexed.ok()) facts = *indexed;
    return opened;
  }
  if (opened.readable.ok()) opened.file = std::move(node->fd);
  const bool examine = opened.file.IsOpen() && scrutiny != Scrutiny::kExistence;
  // The index holds only versions that had settled.
  if (examine && !(indexed.ok() && SameFile(facts, *indexed))) {
    ASSIGN_OR_RETURN(opened.activity,
                     Settle(opened.file.Get(), bucket.System(), asked_at, opened.info));
    facts = FactsOf(bucket, name, opened.info, opened.activity);
  }
  if (indexed.ok()) facts = WithIndexed(facts, *indexed);
  if (examine && bucket.System() == FileSystem::kMemory) CheckContent(opened, scrutiny);
  return opened;
}

void ObjectStore::CheckContent(OpenedObject& opened, Scrutiny scrutiny) {
  ObjectIndexEntry& facts = opened.object.facts;
  const std::optional<Hashes> actual =
      scrutiny == Scrutiny::kContent ? HashesOf(opened, /*with_md5=*/false) : std::nullopt;
  lseek(opened.file.Get(), 0, SEEK_SET);
  if (!actual) return ClearHashes(facts);
  if (facts.has_crc32c()) {
    if (facts.crc32c() == actual->crc32c) return;
    facts.set_generation(GenerationAfter(facts.generation()));
  }
  ClearHashes(facts);
  SetHashes(*actual, facts);
  LogIfError(Save(opened.object));
}

StatusOr<OpenedObject> ObjectStore::FindMatching(const Bucket& bucket, const std::string& name,
                                                 const Preconditions& conditions,
                                                 Scrutiny scrutiny) {
  ASSIGN_OR_RETURN(OpenedObject opened, Find(bucket, name, scrutiny, NowNanos()));
  if (conditions.generation && conditions.generation != opened.object.facts.generation())
    return NoSuchObject(bucket, name);
  RETURN_IF_ERROR(conditions.Check(&opened.object));
  return opened;
}

bool ObjectStore::IsIndexed(const Bucket& bucket, const std::string& name) {
  return store_->Get<ObjectIndexEntry>(ObjectKey(bucket.Name(), name)).ok();
}

bool ObjectStore::IsFolderObject(const Bucket& bucket, const std::string& name) {
  return IsIndexed(bucket, name) || (!deleted_.IsMarked(bucket.Name(), name) &&
                                     !deleted_.HoldsObjects(bucket, name).value_or(true));
}

Status ObjectStore::Save(const Object& object) {
  return store_->Write([&](store::Transaction& transaction) {
    if (object.name.ends_with('/'))
      RETURN_IF_ERROR(DeletedFolders::Unmark(transaction, object.bucket, object.name));
    return transaction.Put(object.facts);
  });
}

}  // namespace shunter::storage
