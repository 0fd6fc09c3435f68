#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include "base/crypto.h"
#include "base/file.h"
#include "base/status.h"

// For tests only.
namespace shunter {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// An error fails the test, with its message.
inline void Must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Must(StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

template <typename T>
T Must(std::optional<T> result) {
  if (!result) throw std::runtime_error("Expected a value.");
  return *std::move(result);
}

// "INVALID_ARGUMENT: ...", or "OK".
inline std::string Outcome(const Status& status) { return status.ToString(); }

template <typename T>
std::string Outcome(const StatusOr<T>& result) {
  return Outcome(result.status());
}

class TemporaryFolder {
 public:
  TemporaryFolder() { Must(MakeFolders(path_)); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { LogIfError(RemoveTree(path_)); }

  const std::string& Path() const { return path_; }
  std::string operator/(std::string_view name) const { return Format("{}/{}", path_, name); }

 private:
  std::string path_ = ::testing::TempDir() + "shunter-test-" + RandomHex(8);
};

}  // namespace shunter
