#include "client/launcher/locked_package.h"

#include <re2/re2.h>

#include <algorithm>

#include "client/launcher/requirements.h"

namespace shunter::launcher {

std::string GitUrl(std::string_view repository, std::string_view commit,
                   std::string_view subfolder) {
  ConsumePrefix(repository, "git+");
  // git's short form for SSH, `git@host:path`, is no URL.
  const auto [host, path] = Cut(repository, ":");
  const std::string url =
      Contains(repository, "://") ? std::string(repository) : Format("ssh://{}/{}", host, path);
  return Format("git+{}@{}{}{}", url, commit, subfolder.empty() ? "" : "#subdirectory=", subfolder);
}

std::string WithChoicesMade(std::string_view marker, const Strings& chosen) {
  static const RE2 kTest(R"((.*?)(?:extra\s*([=!])=\s*['"]([^'"]*)['"]|)"
                         R"(['"]([^'"]*)['"]\s+(not\s+)?in\s+(?:extras|dependency_groups)))");
  std::string result;
  re2::StringPiece rest(marker.data(), marker.size());
  for (std::string before, sign, compared, member, negation;
       RE2::Consume(&rest, kTest, &before, &sign, &compared, &member, &negation);) {
    const bool is_chosen =
        std::ranges::count(chosen, CanonicalName(compared + member), CanonicalName) > 0;
    const bool holds = is_chosen != (sign == "!" || !negation.empty());
    result += Format(R"({}os_name {} "")", before, holds ? "!=" : "==");
  }
  return result.append(rest.data(), rest.size());
}

}  // namespace shunter::launcher
