#include "services/jobs/pip_preamble.h"

#include <re2/re2.h>

#include <algorithm>

namespace shunter::jobs {
namespace {

// Without the parts that get pip and that make an environment for `use_venv`.
std::string WithoutSetUp(std::string script) {
  static const RE2 kEnsurePip(
      R"re(if ! \[ -x "\$\(command -v pip\)" \]; then\s+python3 -m ensurepip \|\| )re"
      R"re(python3 -m ensurepip --user \|\| apt-get install python3-pip\s+fi)re");
  static const RE2 kUseVenv(
      R"re(export PIP_DISABLE_PIP_VERSION_CHECK=1\s+tmp=\$\(mktemp -d\)\s+)re"
      R"re(python3 -m venv "\$tmp/venv" --system-site-packages\s+\. "\$tmp/venv/bin/activate")re");
  RE2::Replace(&script, kEnsurePip, "");
  RE2::Replace(&script, kUseVenv, "");
  return script;
}

// Takes one `pip install` off the script. It stops at anything that a shell would expand.
std::optional<Strings> TakeInstall(re2::StringPiece& script) {
  static const RE2 kPip(R"(\s*(?:PIP_DISABLE_PIP_VERSION_CHECK=1\s+)*python3 -m pip install)");
  static const RE2 kWord(R"re([ \t]+(?:'([^']*)'|"([^"$`\\]*)"|([\w@%+=:,./-]+)))re");
  if (!RE2::Consume(&script, kPip)) return std::nullopt;
  Strings words;
  std::string single_quoted;
  std::string double_quoted;
  std::string bare;
  while (RE2::Consume(&script, kWord, &single_quoted, &double_quoted, &bare))
    words.push_back(Format("{}{}{}", single_quoted, double_quoted, bare));
  // A relative path would not be found from where environments are made.
  if (std::ranges::any_of(words,
                          [](const auto& word) { return word.starts_with('.') || word == "--"; }))
    return std::nullopt;
  std::erase_if(words, [](const std::string& word) {
    return word == "--quiet" || word == "--no-warn-script-location";
  });
  return words;
}

// The first compilers wrote `(pip install X || pip install X --user)`.
std::optional<Strings> TakeStep(re2::StringPiece& script) {
  if (!RE2::Consume(&script, R"(\s*\()")) return TakeInstall(script);
  std::optional<Strings> first = TakeInstall(script);
  if (!first || !RE2::Consume(&script, R"(\s*\|\|)")) return std::nullopt;
  Strings as_user = *first;
  as_user.emplace_back("--user");
  return TakeInstall(script) == as_user && RE2::Consume(&script, R"(\s*\))") ? first : std::nullopt;
}

}  // namespace

std::optional<PipPreamble> PipPreamble::Of(const Strings& command) {
  constexpr int kOwnWords = 3;
  if (std::ssize(command) <= kOwnWords || command[0] != "sh" || command[1] != "-c" ||
      !Contains(command[2], "pip install"))
    return std::nullopt;
  const std::string text = WithoutSetUp(command[2]);
  re2::StringPiece script(text);
  PipPreamble preamble{.command = {command.begin() + kOwnWords, command.end()}};
  do {
    std::optional<Strings> install = TakeStep(script);
    if (!install || !RE2::Consume(&script, R"([ \t]*&&)")) return std::nullopt;
    preamble.installs.push_back(*std::move(install));
  } while (Trim({script.data(), script.size()}) != R"("$0" "$@")");
  return preamble;
}

}  // namespace shunter::jobs
