#include "services/storage/copier.h"

namespace shunter::storage {

StatusOr<Content> Copier::OpenSource(const Bucket& bucket, const std::string& name,
                                     const Preconditions& conditions) const {
  return RetryWhileChanging([&](Growth growth) -> StatusOr<Content> {
    ASSIGN_OR_RETURN(OpenedObject opened,
                     public_->Has(bucket.Name())
                         ? public_->Fetch(bucket.Name(), name, conditions, scratch_folder_)
                         : objects_->Open(bucket, name, conditions));
    const ByteRange whole{.end = opened.object.facts.size()};
    return Content::Pin(std::move(opened), whole, growth);
  });
}

StatusOr<Object> Copier::Concatenate(std::span<const Content> sources,
                                     const UploadOrder& order) const {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(order.bucket));
  // Clients wait only a minute for a copy, so MD5 is left to whoever asks for it.
  ASSIGN_OR_RETURN(const auto content, buckets_->Stage(bucket, /*with_md5=*/false));
  for (const Content& source : sources)
    RETURN_IF_ERROR(source.Read([&](std::string_view block) { return content->Append(block); }));
  ASSIGN_OR_RETURN(Object object, order.Fulfil(*objects_, bucket, *content));
  if (sources.size() == 1 && sources[0].Source().facts.crc32c() == object.facts.crc32c()) {
    object.facts.set_md5(sources[0].Source().facts.md5());
  }
  return object;
}

}  // namespace shunter::storage
