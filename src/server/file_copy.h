#pragma once

#include <sys/stat.h>

#include <string>

#include "base/clock.h"
#include "base/file.h"

// Copying one file that a job may be writing. `path` names the original in errors.
namespace shunter::server {

// True also where the kernel cannot tell.
bool MayBeOpenForWriting(const Fd& file);

// Whether two looks at a name found the same file with the same content.
bool IsSameVersion(const struct stat& a, const struct stat& b);

Status CopyTimes(const struct stat& original, const Fd& copy, const std::string& path);
// Copies the file as long as it is now, with its times, and returns how it looked before that.
StatusOr<struct stat> CopyContent(const Fd& file, const Fd& copy, const std::string& path);

struct WriterWait {
  // Until then it waits for a writer to close the file. A log is never closed.
  Nanos for_close = 0;
  Nanos give_up = 0;
};

// Copies a version that the file really had, never a mix of two, and returns its size. A file that
// is being written again in place, and is still shorter than `earlier_size`, is waited for.
StatusOr<int64_t> CopyOneVersion(const Fd& file, const Fd& copy, const std::string& path,
                                 int64_t earlier_size, const WriterWait& wait);

}  // namespace shunter::server
