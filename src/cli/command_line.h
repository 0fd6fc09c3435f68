#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/status.h"
#include "cli/command_outline.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own.
class App;
}  // namespace CLI

namespace shunter::cli {

class Context;

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitRefused = 2;

// Returns the exit status. An INVALID_ARGUMENT error exits 2, and any other 1.
using Runner = std::function<StatusOr<int>(Context&)>;

// A command and its flags. It keeps CLI11, which is slow to compile, in one file.
class Command {
 public:
  Command(CLI::App* app, Runner* chosen) : app_(app), chosen_(chosen) {}

  Command Subcommand(const std::string& name, const std::string& help) const;
  // For shunter's own use; help leaves it out.
  Command HiddenSubcommand(const std::string& name) const;
  // The same command. Flags that are added to the result stand under `title` in its help.
  Command InSection(const std::string& title) const;
  void Runs(Runner runner) const;
  // The same, for a runner that wants the outline of the command above this one.
  void RunsWithOutline(std::function<StatusOr<int>(Context&, const CommandOutline&)> runner) const;
  // The same, for a runner that wants the long names of this command's flags that were given.
  void RunsWithGiven(std::function<StatusOr<int>(Context&, const Strings&)> runner) const;
  // It, or a command above it, has this flag.
  bool Has(const std::string& flag) const;

  // A name without dashes is a positional argument, which is required unless `Optional` adds it.
  void Add(const std::string& name, std::string& value, const std::string& help,
           const std::string& type = "") const;
  void Add(const std::string& name, Strings& values, const std::string& help,
           const std::string& type = "") const;
  void Add(const std::string& name, std::optional<int64_t>& value, int64_t least,
           const std::string& help) const;
  void Add(const std::string& name, bool& value, const std::string& help) const;
  void Optional(const std::string& name, Strings& values, const std::string& help) const;
  void Hidden(const std::string& name, bool& value) const;

 private:
  CLI::App* app_;
  Runner* chosen_;
  std::string section_ = "Options";
};

// Parses `words`, without the program's name, by what `declare` declares. It returns the runner to
// call, or null once it has printed help or the version.
StatusOr<Runner> ParseCommandLine(const Strings& words,
                                  const std::function<void(const Command&)>& declare);

}  // namespace shunter::cli
