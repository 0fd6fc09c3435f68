#include "node/python/virtual_environment.h"

#include <unistd.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"

namespace shunter::node {
namespace {

// Prints its facts after a NUL each, and then the folders in which it finds packages. Every job
// with packages waits for this, and importing json would double its time.
constexpr std::string_view kDescribePython = R"(
import os, site, sys
def has(name):
    return any(hasattr(f, "find_spec") and f.find_spec(name, None) for f in list(sys.meta_path))
sites = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
sites = [folder for folder in sites if os.path.isdir(folder)]
names = sorted(name for folder in sites for name in os.listdir(folder) if name.endswith("-info"))
facts = [sys.executable, sys.version, "python%d.%d" % sys.version_info[:2], str(has("pip")),
         str(has("setuptools")), " ".join(names)] + sites
sys.stdout.buffer.write(os.fsencode("\0".join([""] + facts + [""])))
)";

// All the folders come first, since the .pth files in one may name other paths to the next.
Status AddSites(const MachinePython& python, const Strings& sites, const std::string& folder) {
  std::string lines = Join(sites, "\n") + "\n";
  for (const std::string& site : sites)
    lines += Format("import site; site.addsitedir({})\n", DumpJson(site));
  return WriteFile(python.SiteOf(folder) + "/shunter-machine.pth", lines);
}

}  // namespace

StatusOr<MachinePython> MachinePython::Find(const std::string& program) {
  ASSIGN_OR_RETURN(
      const Captured run,
      Capture({.command = {program, "-c", std::string(kDescribePython)}, .working_folder = "/"}));
  constexpr int kFirstSite = 7;
  const Strings facts = Split(run.output, '\0');
  if (run.exit_code != 0 || std::ssize(facts) <= kFirstSite)
    return FailedPrecondition("{} does not work: {}", program, run.output);
  return MachinePython{.executable = facts[1],
                       .version = facts[2],
                       .library_name = facts[3],
                       .has_pip = facts[4] == "True",
                       .has_setuptools = facts[5] == "True",
                       .installed = facts[6],
                       .sites = {facts.begin() + kFirstSite, facts.end() - 1}};
}

StatusOr<MachinePython> MachinePython::FindQuickly() {
  const std::string program = FindProgram("python3", GetEnv("PATH")).value_or("");
  const std::string prefix = ParentOf(ParentOf(program));
  StringMap settings;
  for (const std::string& line : Split(ReadFile(prefix + "/pyvenv.cfg").value_or(""), '\n'))
    settings.emplace(Trim(Cut(line, "=").first), Trim(Cut(line, "=").second));
  const Strings libraries = PathsIn(prefix + "/lib", "python3");
  if (!program.starts_with('/') || settings["include-system-site-packages"] != "false" ||
      libraries.size() != 1)
    return Find();

  MachinePython python{
      .executable = program,
      .version = settings[settings.contains("version") ? "version" : "version_info"],
      .library_name = BaseName(libraries.front())};
  const std::string site = python.SiteOf(prefix);
  ASSIGN_OR_RETURN(Strings names, ListFolder(site));
  python.has_pip = std::ranges::count(names, "pip") > 0;
  python.has_setuptools = std::ranges::count(names, "setuptools") > 0;
  std::erase_if(names, [](const std::string& name) { return !name.ends_with("-info"); });
  python.installed = Join(names, " ");
  python.sites = {site};
  return python;
}

std::string MachinePython::SiteOf(const std::string& environment) const {
  return Format("{}/lib/{}/site-packages", environment, library_name);
}

Status RunLogged(const Strings& command, const StringMap& environment, int errors) {
  // Elsewhere, a folder named like a module (`venv`, `pip`) could stand in for it.
  ASSIGN_OR_RETURN(const pid_t pid, Spawn({.command = command,
                                           .environment = environment,
                                           .fds = {-1, STDOUT_FILENO, errors},
                                           .working_folder = "/"}));
  const int status = WaitForExit(pid);
  if (status == 0) return OkStatus();
  return FailedPrecondition("`{}` exited with status {}.", ShellCommand(command), status);
}

Status MakeEnvironment(const MachinePython& python, const std::string& folder,
                       bool takes_user_installs) {
  RETURN_IF_ERROR(RemoveTree(folder));
  Strings command = {python.executable, "-m", "venv"};
  if (takes_user_installs) command.emplace_back("--system-site-packages");
  if (python.has_pip) command.emplace_back("--without-pip");
  command.push_back(folder);
  RETURN_IF_ERROR(RunLogged(command, CurrentEnvironment()));
  RETURN_IF_ERROR(AddSites(python, python.sites, folder));
  // Without these, `pip` on PATH would be the machine's, and would install there.
  for (const char* name : {"pip", "pip3"}) {
    RETURN_IF_ERROR(WriteFile(
        Format("{}/bin/{}", folder, name),
        Format("#!/bin/sh\nexec {} -m pip \"$@\"\n", ShellQuoted(folder + "/bin/python3")), 0700));
  }
  return OkStatus();
}

Status MakeLayer(const MachinePython& python, const std::string& base, const Strings& sites,
                 const std::string& folder) {
  RETURN_IF_ERROR(RemoveTree(folder));
  RETURN_IF_ERROR(MakeFolders(python.SiteOf(folder)));
  RETURN_IF_ERROR(MakeFolders(folder + "/bin"));
  // Some systems' Pythons install into lib64, which in a virtual environment is lib.
  if (symlink("lib", (folder + "/lib64").c_str()) != 0)
    return SystemError("Cannot make {}", folder);
  ASSIGN_OR_RETURN(const std::string settings, ReadFile(base + "/pyvenv.cfg"));
  RETURN_IF_ERROR(WriteFile(folder + "/pyvenv.cfg", settings));
  RETURN_IF_ERROR(TakeOverPrograms(base, folder));
  return AddSites(python, sites, folder);
}

Status TakeOverPrograms(const std::string& base, const std::string& folder) {
  ASSIGN_OR_RETURN(const Strings names, ListFolder(base + "/bin"));
  for (const std::string& name : names) {
    const std::string from = Format("{}/bin/{}", base, name);
    const std::string to = Format("{}/bin/{}", folder, name);
    if (Exists(to)) continue;
    const std::string script = ReadFile(from, size_t{1} << 20U).value_or("");
    if (script.starts_with("#!")) {
      RETURN_IF_ERROR(WriteFile(to, ReplaceAll(script, base, folder), 0700));
    } else if (symlink(from.c_str(), to.c_str()) != 0) {
      return SystemError("Cannot make {}", to);
    }
  }
  return OkStatus();
}

StringMap Activated(const std::string& folder) {
  StringMap environment = CurrentEnvironment();
  environment["PATH"] = Format("{}/bin:{}", folder, environment["PATH"]);
  environment["VIRTUAL_ENV"] = folder;
  // Each of these would send an install somewhere else.
  for (const char* name : {"PIP_TARGET", "PIP_PREFIX", "PIP_ROOT"}) environment.erase(name);
  environment["PIP_USER"] = "0";
  // pip takes a space for the end of a path, and without /gcs a bucket's path may hold one.
  if (const std::string path = GetEnv("PIP_CONSTRAINT"); Contains(path, " ") && Exists(path))
    environment["PIP_CONSTRAINT"] = "file://" + PercentEncodePath(path);
  environment.try_emplace("PIP_DISABLE_PIP_VERSION_CHECK", "1");
  environment.try_emplace("PIP_ROOT_USER_ACTION", "ignore");
  return environment;
}

}  // namespace shunter::node
