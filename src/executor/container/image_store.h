#pragma once

#include <map>
#include <string>

#include "base/mutex.h"
#include "executor/container/container_tool.h"
#include "executor/engine/image_config.h"

namespace shunter::executor {

struct LocalImage {
  // Its digest is the engine's id.
  ImageConfig config;
  Nanos create_time = 0;
  // NAME@DIGEST, for those in the repository by whose name it was found.
  Strings repository_digests;
};

// NOT_FOUND only if the engine says that it does not have the image.
StatusOr<LocalImage> InspectImage(const ContainerTool& tool, const std::string& image,
                                  Nanos patience = 2 * kMinute);

// The images of podman or docker. Thread-safe.
class ImageStore {
 public:
  explicit ImageStore(const ContainerTool* tool) : tool_(tool) {}

  // The build of `image` to run. It is pulled if it is missing, or if its tag moves and has not
  // been checked since `wanted_since`.
  StatusOr<ImageConfig> Provide(const std::string& image, Nanos wanted_since,
                                const Submission& submission);

 private:
  struct Entry {
    // Held through a pull, during which the name may stand for a build that is not to run.
    std::timed_mutex mutex;
    // When the last check that reached the registry began.
    Nanos check_time = 0;
  };

  Entry& EntryOf(const std::string& image);
  Status Pull(const std::string& image, const Submission& submission) const;
  StatusOr<LocalImage> PullAndInspect(const std::string& image, const Submission& submission) const;
  // Pulls over `local`, and keeps that if it is a later build than the registry's and was made
  // here.
  StatusOr<LocalImage> Update(const std::string& image, const LocalImage& local,
                              const Submission& submission) const;

  const ContainerTool* tool_;
  Mutex entries_mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(entries_mutex_);
};

}  // namespace shunter::executor
