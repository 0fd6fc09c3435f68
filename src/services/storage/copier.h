#pragma once

#include <string>
#include <vector>

#include "services/storage/buckets.h"
#include "services/storage/content.h"
#include "services/storage/public_buckets.h"
#include "services/storage/upload_order.h"

namespace shunter::storage {

// Makes objects from other objects: the work of copies, moves and compose. Thread-safe.
class Copier {
 public:
  static constexpr size_t kMaxComposeSources = 32;

  // An object of a public bucket is fetched into `scratch_folder`.
  Copier(const Buckets* buckets, const PublicBuckets* public_buckets, ObjectStore* objects,
         std::string scratch_folder)
      : buckets_(buckets),
        public_(public_buckets),
        objects_(objects),
        scratch_folder_(std::move(scratch_folder)) {}

  StatusOr<Content> OpenSource(const Bucket& bucket, const std::string& name,
                               const Preconditions& conditions) const;
  StatusOr<Object> Concatenate(std::span<const Content> sources, const UploadOrder& order) const;

 private:
  const Buckets* buckets_;
  const PublicBuckets* public_;
  ObjectStore* objects_;
  std::string scratch_folder_;
};

}  // namespace shunter::storage
