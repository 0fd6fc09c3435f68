#pragma once

#include <map>
#include <string>

#include "base/mutex.h"
#include "google/logging/v2/logging.pb.h"
#include "services/logs/parts.h"

namespace shunter::logs {

// Serves WriteLogEntries and DeleteLog. Thread-safe.
class EntryWriter {
 public:
  explicit EntryWriter(Parts parts) : parts_(std::move(parts)) {}

  // The entries that it takes are on disk when it returns.
  Status Write(const rpc::Caller& caller,
               const google::logging::v2::WriteLogEntriesRequest& request);
  Status DeleteLog(const std::string& log_name);

 private:
  // Encoded entries, by how the name of their file begins.
  using Records = std::map<std::string, Strings>;

  Status Append(const std::string& folder, const Records& records);

  const Parts parts_;
  // A file has one writer at a time.
  Mutex mutex_;
};

}  // namespace shunter::logs
