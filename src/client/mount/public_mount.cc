#include "client/mount/public_mount.h"

#define FUSE_USE_VERSION 31
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <unistd.h>

#include <array>
#include <thread>
#include <unordered_map>

#include "base/mutex.h"
#include "client/google_connection.h"
#include "client/mount/object_reader.h"

namespace shunter::mount {
namespace {

using client::ObjectSummary;

// How long the kernel believes what it was told of a name.
constexpr double kCacheSeconds = 300;

const std::string& Bucket() { return *static_cast<std::string*>(fuse_get_context()->private_data); }

client::StorageClient& Storage() {
  thread_local client::GoogleConnection connection(std::nullopt, nullptr);
  thread_local client::StorageClient storage(&connection);
  return storage;
}

int ErrnoOf(const Status& status) {
  if (status.ok()) return 0;
  if (absl::IsNotFound(status)) return -ENOENT;
  return absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status) ? -EACCES : -EIO;
}

// A listing is NOT_FOUND only if the bucket is. The C library takes ENOENT for a folder's end.
Status ListPrefix(const client::StorageClient::Query& query,
                  const std::function<Status(const ObjectSummary&)>& visit) {
  const Status listed = Storage().List(Bucket(), query, visit);
  return absl::IsNotFound(listed) ? Unavailable("{}", MessageOf(listed)) : listed;
}

// The kernel caches a file's size and pages. Says whether this is the only generation of the object
// that it can have heard of.
bool NoteGeneration(const ObjectSummary& object) {
  static Mutex mutex;
  // By a hash of the name, which keeps a listing of millions small.
  static std::unordered_map<size_t, int64_t> first;
  const MutexLock lock(mutex);
  const auto [entry, added] =
      first.try_emplace(std::hash<std::string>()(object.name), object.generation);
  if (entry->second != object.generation) entry->second = -1;
  return entry->second == object.generation;
}

struct stat InfoOf(const ObjectSummary& object) {
  if (!object.is_prefix) NoteGeneration(object);
  struct stat info{};
  info.st_mode = object.is_prefix ? S_IFDIR | 0555 : S_IFREG | 0444;
  info.st_nlink = 1;
  info.st_uid = getuid();
  info.st_gid = getgid();
  info.st_size = object.size;
  info.st_blocks = (object.size + 511) / 512;
  info.st_mtime = ParseTimestamp(object.updated).value_or(0) / kSecond;
  return info;
}

StatusOr<ObjectSummary> Find(const std::string& name) {
  if (name.empty()) return ObjectSummary{.is_prefix = true};
  StatusOr<ObjectSummary> found = Storage().Stat({.bucket = Bucket(), .object = name});
  if (!absl::IsNotFound(found.status())) return found;
  RETURN_IF_ERROR(
      ListPrefix({.prefix = name + "/", .limit = 1}, [&](const ObjectSummary& /*below*/) {
        found = ObjectSummary{.is_prefix = true};
        return OkStatus();
      }));
  return found;
}

void* Begin(fuse_conn_info* connection, fuse_config* config) {
  // Reads must come in order, or none would look like going straight on.
  connection->want &= ~static_cast<unsigned>(FUSE_CAP_ASYNC_READ);
  config->entry_timeout = config->attr_timeout = config->negative_timeout = kCacheSeconds;
  config->auto_cache = 1;
  return fuse_get_context()->private_data;
}

int Describe(const char* path, struct stat* info, fuse_file_info* /*file*/) {
  const StatusOr<ObjectSummary> found = Find(path + 1);
  if (found.ok()) *info = InfoOf(*found);
  return ErrnoOf(found.status());
}

int List(const char* path, void* listing, fuse_fill_dir_t add, off_t /*offset*/,
         fuse_file_info* /*folder*/, fuse_readdir_flags /*flags*/) {
  const std::string prefix = path[1] == '\0' ? "" : Format("{}/", path + 1);
  return ErrnoOf(ListPrefix({.prefix = prefix}, [&](const ObjectSummary& object) {
    const std::string name(Cut(std::string_view(object.name).substr(prefix.size()), "/").first);
    const struct stat info = InfoOf(object);
    if (!name.empty() && name != "." && name != "..")
      add(listing, name.c_str(), &info, 0, FUSE_FILL_DIR_PLUS);
    return OkStatus();
  }));
}

ObjectReader* ReaderOf(const fuse_file_info* file) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): FUSE's way.
  return reinterpret_cast<ObjectReader*>(file->fh);
}

int OpenObject(const char* path, fuse_file_info* file) {
  StatusOr<ObjectSummary> found = Storage().Stat({.bucket = Bucket(), .object = path + 1});
  if (found.ok()) {
    // An object that was replaced is read past the cache, or it could be cut short or mixed.
    file->direct_io = NoteGeneration(*found) ? 0 : 1;
    file->fh = reinterpret_cast<uint64_t>(
        std::make_unique<ObjectReader>(Bucket(), *std::move(found)).release());
    return 0;
  }
  return ErrnoOf(found.status());
}

int Read(const char* /*path*/, char* buffer, size_t size, off_t offset, fuse_file_info* file) {
  const StatusOr<size_t> count = ReaderOf(file)->Read(Storage(), offset, {buffer, size});
  if (absl::IsNotFound(count.status())) return -ESTALE;
  return count.ok() ? static_cast<int>(*count) : ErrnoOf(count.status());
}

int Release(const char* /*path*/, fuse_file_info* file) {
  const std::unique_ptr<ObjectReader> reader(ReaderOf(file));
  return 0;
}

}  // namespace

Status MountPublicBucket(const std::string& bucket, const std::string& folder,
                         const std::function<void()>& while_mounted) {
  static std::string mounted;
  mounted = bucket;
  const fuse_operations operations{.getattr = Describe,
                                   .open = OpenObject,
                                   .read = Read,
                                   .release = Release,
                                   .readdir = List,
                                   .init = Begin};
  std::string program = "shunter";
  std::string options = "-oro,subtype=shunter";
  std::array words = {program.data(), options.data()};
  fuse_args arguments{.argc = words.size(), .argv = words.data()};
  fuse* system = fuse_new(&arguments, &operations, sizeof operations, &mounted);
  if (system == nullptr || fuse_mount(system, folder.c_str()) != 0) {
    return FailedPrecondition(
        "It cannot be mounted: that needs the package fuse3, and leave to use /dev/fuse.");
  }
  std::thread([system] { fuse_loop_mt(system, /*clone_fd=*/0); }).detach();
  while_mounted();
  fuse_unmount(system);
  return OkStatus();
}

}  // namespace shunter::mount
