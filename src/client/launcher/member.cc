#include "client/launcher/member.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "api/spec/source_text.h"
#include "base/file.h"

namespace shunter::launcher {
namespace {

Status Changed(const Member& member) {
  return Aborted("{} changed while it was being packaged. Try again, or list it in .gcloudignore.",
                 member.path);
}

}  // namespace

StatusOr<Member> Member::OfFile(std::string name, std::string path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0)
    return InvalidArgument("{}", MessageOf(SystemError("Cannot read {}", path)));
  if (!S_ISREG(info.st_mode)) return InvalidArgument("{} is not a file.", path);
  return Member{.name = std::move(name),
                .path = std::move(path),
                .executable = (info.st_mode & S_IXUSR) != 0,
                .size = info.st_size,
                .inode = static_cast<int64_t>(info.st_ino),
                .modified = NanosOf(info.st_mtim),
                .changed = NanosOf(info.st_ctim)};
}

int64_t SizeOf(const Members& members) {
  int64_t total = 0;
  for (const Member& member : members)
    total += member.path.empty() ? std::ssize(member.text) : member.size;
  return total;
}

size_t WorkerCount() { return std::clamp(std::thread::hardware_concurrency(), 1U, 8U); }

Status ReadMember(const Member& member, const std::function<Status(std::string_view)>& take) {
  if (member.path.empty()) return take(member.text);
  ASSIGN_OR_RETURN(const Fd file, Open(member.path, O_RDONLY));
  int64_t left = member.size;
  RETURN_IF_ERROR(ForEachBlock(file.Get(), [&](std::string_view block) {
    left -= std::ssize(block);
    return left < 0 ? Changed(member) : take(block);
  }));
  struct stat info{};
  const bool same = fstat(file.Get(), &info) == 0 && NanosOf(info.st_ctim) == member.changed;
  return same && left == 0 ? OkStatus() : Changed(member);
}

std::string SizeText(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size < 1e3) return Format("{} B", bytes);
  if (size < 1e6) return Format("{:.0f} kB", size / 1e3);
  return size < 1e9 ? Format("{:.1f} MB", size / 1e6) : Format("{:.1f} GB", size / 1e9);
}

StatusOr<std::string> ReadText(const std::string& path, size_t limit) {
  const StatusOr<std::string> bytes = ReadFile(path, limit);
  if (!bytes.ok()) return InvalidArgument("{}", MessageOf(bytes.status()));
  if (bytes->empty()) return "";
  spec::Diagnostics problems;
  std::optional<std::string> text = spec::DecodeSource(*bytes, problems);
  if (text) return *std::move(text);
  return InvalidArgument("{}", spec::Describe(problems.back(), path));
}

}  // namespace shunter::launcher
