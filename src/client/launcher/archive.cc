#include "client/launcher/archive.h"

#include <archive.h>
#include <archive_entry.h>
#define ZLIB_CONST
#include <zlib.h>

#include <deque>
#include <future>
#include <memory>

#include "base/file.h"

namespace shunter::launcher {
namespace {

// The year 2000. A wheel is a zip file, which cannot hold a time before 1980.
constexpr time_t kFixedTime = 946'684'800;
constexpr int kBlockSize = 1 << 20;

StatusOr<std::string> Gzip(const std::string& block) {
  constexpr int kGzipWindow = 15 + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    return Internal("zlib cannot start.");
  std::string packed(deflateBound(&stream, block.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(block.data());
  stream.avail_in = block.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  const int result = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) return Internal("zlib failed with {}.", result);
  return packed;
}

// Gzip files can be joined, so blocks are packed side by side. Their size is fixed, and the result
// therefore the same on any number of cores.
class Packer {
 public:
  explicit Packer(int fd) : fd_(fd) {}

  static la_ssize_t OnBlock(archive* /*writer*/, void* self, const void* bytes, size_t size) {
    Packer& packer = *static_cast<Packer*>(self);
    packer.pending_.push_back(
        std::async(std::launch::async, Gzip, std::string(static_cast<const char*>(bytes), size)));
    return packer.WriteUntil(WorkerCount()).ok() ? static_cast<la_ssize_t>(size) : -1;
  }

  // Until only `left` blocks are under way. Returns the first failure that there has been.
  Status WriteUntil(size_t left) {
    for (; status_.ok() && pending_.size() > left; pending_.pop_front()) {
      const StatusOr<std::string> packed = pending_.front().get();
      status_ = packed.ok() ? WriteAll(fd_, *packed) : packed.status();
    }
    return status_;
  }

 private:
  int fd_;
  std::deque<std::future<StatusOr<std::string>>> pending_;
  Status status_;
};

}  // namespace

Status WriteArchive(const Members& members, int fd) {
  Packer packer(fd);
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(),
                                                                       archive_write_free);
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  const auto check = [&](int64_t result) {
    if (result >= 0) return OkStatus();
    return Internal("Cannot write the package to TMPDIR. {}", MessageOf(packer.WriteUntil(0)));
  };
  // GNU's format takes a name of any length as bytes, whatever the locale.
  RETURN_IF_ERROR(check(archive_write_set_format_gnutar(writer.get())));
  RETURN_IF_ERROR(check(archive_write_set_bytes_per_block(writer.get(), kBlockSize)));
  RETURN_IF_ERROR(check(archive_write_set_bytes_in_last_block(writer.get(), 1)));
  RETURN_IF_ERROR(
      check(archive_write_open(writer.get(), &packer, nullptr, Packer::OnBlock, nullptr)));
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_entry_set_mtime(entry.get(), kFixedTime, 0);
  for (const Member& member : members) {
    archive_entry_set_pathname(entry.get(), member.name.c_str());
    archive_entry_set_perm(entry.get(), member.executable ? 0755 : 0644);
    archive_entry_set_size(entry.get(),
                           member.path.empty() ? std::ssize(member.text) : member.size);
    RETURN_IF_ERROR(check(archive_write_header(writer.get(), entry.get())));
    RETURN_IF_ERROR(ReadMember(member, [&](std::string_view bytes) {
      return check(archive_write_data(writer.get(), bytes.data(), bytes.size()));
    }));
  }
  RETURN_IF_ERROR(check(archive_write_close(writer.get())));
  return packer.WriteUntil(0);
}

}  // namespace shunter::launcher
