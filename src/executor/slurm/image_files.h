#pragma once

#include <string>

#include "executor/engine/engine.h"

namespace shunter::executor {

struct ImageFile {
  // What Apptainer or pyxis is given.
  std::string path;
  // It differs whenever the content may.
  std::string digest;
};

// The file or folder from which Apptainer, which is `program`, runs an image. One that is not a
// path already is fetched into `folder`, once for each build: here, since nodes often have no way
// out, and an allocation should not wait for it.
StatusOr<ImageFile> ImageFileOf(const std::string& program, const std::string& image,
                                const std::string& folder, const Submission& submission);

// With pyxis the nodes pull the image at each start.
ImageFile PyxisImageOf(const std::string& image);

}  // namespace shunter::executor
