#include "services/storage/staged_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace shunter::storage {

StatusOr<std::unique_ptr<StagedFile>> StagedFile::Open(const std::string& path, Lifetime lifetime,
                                                       bool with_md5) {
  RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
  ASSIGN_OR_RETURN(Fd file, shunter::Open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW, 0666));
  std::unique_ptr<StagedFile> staged(new StagedFile(path, lifetime, std::move(file), with_md5));
  ASSIGN_OR_RETURN(staged->size_, FileSize(staged->File()));
  if (staged->size_ > 0) RETURN_IF_ERROR(staged->hasher_.AddFile(staged->File()));
  return staged;
}

StagedFile::~StagedFile() {
  if (lifetime_ == Lifetime::kOneRequest) unlink(path_.c_str());
}

Status StagedFile::Append(std::string_view bytes) {
  if (Status written = WriteAll(file_.Get(), bytes); !written.ok()) {
    // The size and the hashes must go on describing the file.
    if (ftruncate(file_.Get(), size_) != 0) LogIfError(SystemError("Cannot mend {}", path_));
    return written;
  }
  hasher_.Add(bytes);
  size_ += std::ssize(bytes);
  write_behind_.Advance(file_.Get(), size_);
  return OkStatus();
}

Status StagedFile::AppendAll(http::Reader& reader) {
  using Block = std::array<char, size_t{512} << 10U>;
  const auto block = std::make_unique_for_overwrite<Block>();
  while (true) {
    // Whole blocks keep writes aligned, which lets the kernel use large pages for the file.
    size_t filled = 0;
    StatusOr<size_t> count = 1;
    while (filled < block->size() && count.value_or(0) > 0) {
      count = reader.Read(std::span(*block).subspan(filled));
      filled += count.value_or(0);
    }
    RETURN_IF_ERROR(Append({block->data(), filled}));
    if (count.value_or(0) == 0) return count.status();
  }
}

Status StagedFile::Sync() const {
  return fsync(file_.Get()) == 0 ? OkStatus() : SystemError("Cannot write {}", path_);
}

}  // namespace shunter::storage
