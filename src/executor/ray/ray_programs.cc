#include "executor/ray/ray_programs.h"

#include "base/process.h"
#include "executor/engine/tool.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_ray_node_begin[], embedded_ray_node_end[];
extern "C" const char embedded_ray_driver_begin[], embedded_ray_driver_end[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::executor {
namespace {

StatusOr<Strings> UnpackRayProgram(const RayFolder& folder, std::string_view name,
                                   std::string_view text) {
  ASSIGN_OR_RETURN(const std::string python, PythonOfRay());
  const std::string path = JoinPath(folder.Path(), name);
  RETURN_IF_ERROR(MakeFolders(folder.Path()));
  if (ReadFile(path).value_or("") != text)
    RETURN_IF_ERROR(ReplaceFile(path, text, Durability::kSurvivesProcess));
  return Strings{python, path};
}

}  // namespace

StatusOr<std::string> PythonOfRay() {
  const std::optional<std::string> ray = FindProgram("ray", GetEnv("PATH"));
  if (!ray) return FailedPrecondition("ray is not on PATH. Run `pip install ray`.");
  const std::string script = ReadFile(*ray, size_t{1} << 20U).value_or("");
  std::string_view first_line = Cut(script, "\n").first;
  if (ConsumePrefix(first_line, "#!") && BaseName(first_line).starts_with("python") &&
      Exists(std::string(first_line))) {
    return std::string(first_line);
  }
  // Where its Python has a long path, and under pyenv, it is a shell script.
  const std::optional<std::string> python =
      FindProgram("python3", Format("{}:{}", ParentOf(*ray), GetEnv("PATH")));
  if (!python) return FailedPrecondition("There is no python3 beside {}, or on PATH.", *ray);
  return *python;
}

StatusOr<Strings> RayNodeCommand(const RayFolder& folder) {
  return UnpackRayProgram(folder, "ray_node.py", {embedded_ray_node_begin, embedded_ray_node_end});
}

StatusOr<Strings> RayDriverCommand(const RayFolder& folder) {
  return UnpackRayProgram(folder, "ray_driver.py",
                          {embedded_ray_driver_begin, embedded_ray_driver_end});
}

StatusOr<std::string> RayVersion() {
  ASSIGN_OR_RETURN(const std::string python, PythonOfRay());
  // Importing Ray would take a second.
  ASSIGN_OR_RETURN(
      const ToolResult result,
      RunTool({.command = {python, "-c",
                           "import importlib.metadata as m, sys; print('Ray', m.version('ray'), "
                           "'on Python %d.%d' % sys.version_info[:2])"}}));
  if (result.exit_code != 0)
    return FailedPrecondition("{} has no Ray. {}", python, result.Complaint());
  std::string version(Trim(result.output));
  const Strings numbers = Split(Cut(version, " ").second, '.');
  const auto number = [&](size_t at) { return ParseInt(numbers.at(at)).value_or(0); };
  // An earlier one would ignore the setting that turns its authentication on.
  constexpr std::pair<int64_t, int64_t> kEarliest = {2, 52};
  if (numbers.size() < 2 || std::pair(number(0), number(1)) < kEarliest) {
    return FailedPrecondition("{} has no token authentication. Run `pip install --upgrade ray`.",
                              version);
  }
  return version;
}

}  // namespace shunter::executor
