#pragma once

#include <memory>
#include <string>

#include "api/store/connection.h"
#include "base/status.h"

// The store as a file: its format, its soundness and its room on the disk.
namespace shunter::store {

// The last part of a resource's collection. A query must spell it so to use the index on it.
#define SHUNTER_KIND_SQL \
  "substr(collection, length(rtrim(collection, replace(collection, '/', ''))) + 1)"

// Makes the database, or migrates one from an earlier version. One that is damaged, or of a later
// version, is left as it is.
StatusOr<std::unique_ptr<Connection>> OpenForWriting(const std::string& path);

// These two only read `path`, and may run beside its service.
Status CheckDatabase(const std::string& path);
// Writes one consistent state of it to the new file `copy`.
Status CopyDatabase(const std::string& path, const std::string& copy);

// The position of the last resource that was ever added, or 0. Later ones get higher positions.
StatusOr<int64_t> LastPosition(const std::string& path);

// Rewrites the file and empties its log, which both keep the bytes of deleted rows. Nothing may be
// reading or writing it.
Status EraseDeletedContent(const std::string& path);

// A file beside the database holds back a little space. Without it a full disk could not be mended,
// since cancelling or deleting a job is a write too. This makes it, if the disk has room.
void KeepReserve(const std::string& path);
// Gives up a part of it. False if none is left.
bool ReleaseReserve(const std::string& path);

}  // namespace shunter::store
