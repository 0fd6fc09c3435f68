#pragma once

#include <string>

#include "api/store/store.h"
#include "proto/tracking.pb.h"
#include "services/tracking/tensorboard/blobs.h"

namespace shunter::experiments {

// Moves a few megabytes of what is new in a job's event files, which lie in `folder`, to its
// Tensorboard. It says whether more is waiting. NOT_FOUND if its experiment has been deleted.
// `fence` is as for events::FolderReader.
StatusOr<bool> UploadSome(store::Store& store, const tensorboard::Blobs& blobs,
                          const std::string& folder, const std::string& fence, TrackedJob tracked);

}  // namespace shunter::experiments
