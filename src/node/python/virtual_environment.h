#pragma once

#include <string>

#include "base/status.h"

// Virtual environments that see all that the machine's `python3` has, and never change it.
namespace shunter::node {

struct MachinePython {
  std::string executable;
  std::string version;
  // "python3.12".
  std::string library_name;
  bool has_pip = false;
  bool has_setuptools = false;
  // The names and versions of all that is installed in it.
  std::string installed;
  // The folders in which it finds packages.
  Strings sites;

  static StatusOr<MachinePython> Find(const std::string& program = "python3");
  // The same without the time that starting Python takes, if `python3` is that of a virtual
  // environment which sees no other packages. Its `version` is only the number.
  static StatusOr<MachinePython> FindQuickly();
  std::string SiteOf(const std::string& environment) const;
};

// Runs a tool to its end, with its output in the replica's log. Its errors go to `errors`.
Status RunLogged(const Strings& command, const StringMap& environment, int errors = 2);

// pip takes --user only in an environment that sees the base Python's packages. Others must not see
// them, since the user's own environment may hide them for good reason.
Status MakeEnvironment(const MachinePython& python, const std::string& folder,
                       bool takes_user_installs);

// Makes, without running Python, an environment that sees the packages in `sites` and has the
// programs of the environment `base`.
Status MakeLayer(const MachinePython& python, const std::string& base, const Strings& sites,
                 const std::string& folder);

// Gives `folder` the programs of `base`, such as torchrun, made to run on its own Python.
Status TakeOverPrograms(const std::string& base, const std::string& folder);

// This process's variables, changed to use the environment in `folder`.
StringMap Activated(const std::string& folder);

}  // namespace shunter::node
