#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/status.h"

namespace shunter::auth {

// The tokens of a team's members: a file for each, which holds only a hash. Every request reads its
// own, so a change counts at once and needs no running service.
class NamedTokens {
 public:
  struct Entry {
    std::string name;
    Nanos create_time = 0;
    bool admin = false;
  };

  explicit NamedTokens(std::string folder) : folder_(std::move(folder)) {}

  static Status CheckName(std::string_view name);
  // By its form alone.
  static bool IsOne(std::string_view token);
  static std::string NameIn(std::string_view token);

  // Returns the token, which cannot be had again.
  StatusOr<std::string> Create(const std::string& name, bool admin = false) const;
  Status Revoke(const std::string& name) const;
  std::vector<Entry> List() const;
  // UNAUTHENTICATED unless it is one of these.
  StatusOr<Entry> Verify(std::string_view token) const;

 private:
  std::string FileOf(std::string_view name) const { return Format("{}/{}", folder_, name); }

  std::string folder_;
};

}  // namespace shunter::auth
