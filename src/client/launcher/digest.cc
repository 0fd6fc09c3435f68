#include "client/launcher/digest.h"

#include <fcntl.h>

#include <algorithm>
#include <future>

#include "base/crypto.h"
#include "base/file.h"
#include "base/process.h"

namespace shunter::launcher {
namespace {

constexpr size_t kDigestLength = 32;
constexpr int64_t kLargestKept = int64_t{1} << 20U;
constexpr int64_t kMaxKept = int64_t{128} << 20U;
// Below these, reading everything takes no longer than a thread or a cache would.
constexpr size_t kManyFiles = 500;
constexpr int64_t kManyBytes = 20'000'000;

// Members come folder by folder, and the kernel finds a name in an open one sooner than a path.
class FolderOpener {
 public:
  StatusOr<Fd> OpenFile(const std::string& path) {
    const size_t name = path.rfind('/') + 1;
    if (const std::string_view folder(path.data(), name); folder != path_) {
      path_ = folder;
      folder_ = Open(path_, O_PATH | O_DIRECTORY).value_or(Fd());
    }
    Fd file(openat(folder_.Get(), path.c_str() + name, O_RDONLY | O_CLOEXEC));
    if (file.IsOpen()) return file;
    return Open(path, O_RDONLY);
  }

 private:
  std::string path_;
  Fd folder_;
};

Status KeepInMemory(Member& member, FolderOpener& opener) {
  ASSIGN_OR_RETURN(const Fd file, opener.OpenFile(member.path));
  // One more, so that a single read shows the end.
  member.text.resize(member.size + 1);
  ASSIGN_OR_RETURN(const size_t count, ReadSome(file.Get(), member.text));
  member.text.resize(count);
  if (std::ssize(member.text) != member.size) {
    ASSIGN_OR_RETURN(const std::string rest, ReadToEnd(file.Get()));
    member.text += rest;
  }
  member.path.clear();
  return OkStatus();
}

void AddName(const Member& member, std::string& listing) {
  listing.append(member.name).append(member.executable ? "\0x" : "\0-", 2);
}

StatusOr<std::string> ListContents(std::span<Member> members, int64_t room) {
  FolderOpener opener;
  std::string listing;
  for (Member& member : members) {
    if (!member.path.empty() && member.size <= std::min(kLargestKept, room)) {
      RETURN_IF_ERROR(KeepInMemory(member, opener));
      room -= member.size;
    }
    ASSIGN_OR_RETURN(const std::string hash,
                     member.path.empty() ? Sha256(member.text) : Sha256OfFile(member.path));
    AddName(member, listing);
    listing += hash;
  }
  return listing;
}

StatusOr<std::string> HashContents(Members& members, size_t threads) {
  std::vector<std::future<StatusOr<std::string>>> parts;
  parts.reserve(threads);
  for (size_t i = 0; i < threads; ++i) {
    const size_t first = members.size() * i / threads;
    parts.push_back(
        std::async(i == 0 ? std::launch::deferred : std::launch::async, ListContents,
                   std::span(members).subspan(first, (members.size() * (i + 1) / threads) - first),
                   kMaxKept / static_cast<int64_t>(threads)));
  }
  std::string listing;
  for (auto& part : parts) {
    ASSIGN_OR_RETURN(const std::string text, part.get());
    listing += text;
  }
  return Sha256(listing).substr(0, kDigestLength);
}

// Empty if a file is so fresh that it could change again within one tick of its file system's
// clock.
std::string FingerprintOf(const Members& members) {
  const Nanos now = NowNanos();
  std::string listing;
  for (const Member& member : members) {
    const Nanos tick = member.changed % kSecond == 0 ? 3 * kSecond : 50 * kMillisecond;
    if (member.changed > now - tick) return "";
    AddName(member, listing);
    const std::array facts = {member.inode, member.size, member.modified, member.changed};
    listing.append(reinterpret_cast<const char*>(facts.data()), sizeof facts);
    if (member.path.empty()) listing += Sha256(member.text);
  }
  return Sha256(listing);
}

// One for each set of files, however often they change.
std::string CacheFileOf(const Members& members) {
  const std::string folder = GetEnv("XDG_CACHE_HOME");
  return Format("{}/shunter/digests/{:.16}", folder.empty() ? GetEnv("HOME") + "/.cache" : folder,
                Sha256(members.front().name + members.front().path));
}

}  // namespace

StatusOr<std::string> Digest(Members& members) {
  if (members.size() < kManyFiles && SizeOf(members) < kManyBytes) return HashContents(members, 1);
  const std::string fingerprint = FingerprintOf(members);
  const std::string cache = CacheFileOf(members);
  if (const std::string known = ReadFile(cache).value_or("");
      !fingerprint.empty() && known.starts_with(fingerprint) &&
      known.size() == fingerprint.size() + kDigestLength)
    return known.substr(fingerprint.size());
  ASSIGN_OR_RETURN(std::string digest, HashContents(members, WorkerCount()));
  if (!fingerprint.empty() && MakeFolders(ParentOf(cache)).ok())
    ReplaceFile(cache, fingerprint + digest, Durability::kSurvivesProcess).IgnoreError();
  return digest;
}

}  // namespace shunter::launcher
