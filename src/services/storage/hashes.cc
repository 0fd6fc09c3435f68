#include "services/storage/hashes.h"

// MD5 is a checksum here. OpenSSL's newer interface refuses it on machines in FIPS mode.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/md5.h>

#include "api/resource/crc32c.h"
#include "base/file.h"

namespace shunter::storage {
namespace {

constexpr size_t kMd5Batch = size_t{2} << 20U;

}  // namespace

Hasher::Hasher(bool with_md5) {
  if (!with_md5) return;
  md5_ = std::make_shared<MD5_CTX>();
  MD5_Init(md5_.get());
}

void Hasher::Add(std::string_view bytes) {
  crc_ = resource::ExtendCrc32c(crc_, bytes);
  if (!md5_) return;
  md5_pending_ += bytes;
  if (md5_pending_.size() < kMd5Batch) return;
  std::string spare = md5_running_.valid() ? md5_running_.get() : "";
  spare.clear();
  md5_running_ =
      std::async(std::launch::async,
                 [md5 = md5_, batch = std::exchange(md5_pending_, std::move(spare))]() mutable {
                   MD5_Update(md5.get(), batch.data(), batch.size());
                   return std::move(batch);
                 });
}

Status Hasher::AddFile(int fd) {
  return ForEachBlock(fd, [this](std::string_view block) {
    Add(block);
    return OkStatus();
  });
}

Hashes Hasher::Result() {
  Hashes hashes{.crc32c = crc_};
  if (!md5_) return hashes;
  if (md5_running_.valid()) md5_running_.get();
  MD5_Update(md5_.get(), md5_pending_.data(), md5_pending_.size());
  std::string().swap(md5_pending_);
  MD5_CTX finished = *md5_;
  hashes.md5.resize(MD5_DIGEST_LENGTH);
  MD5_Final(reinterpret_cast<unsigned char*>(hashes.md5.data()), &finished);
  return hashes;
}

}  // namespace shunter::storage
