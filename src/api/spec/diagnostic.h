#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace shunter::spec {

enum class Severity : uint8_t { kError, kWarning, kNotice };

struct Diagnostic {
  Severity severity = Severity::kError;
  // The field that it is about, in camelCase: "jobSpec.workerPoolSpecs[0].replicaCount".
  std::string path;
  // Whole sentences that name the field and the fix.
  std::string message;
  // From 1; 0 if it is about no line of a file.
  int line = 0;
};

using Diagnostics = std::vector<Diagnostic>;

// A place in a message, and the means to say something about it.
class Site {
 public:
  Site(Diagnostics* diagnostics, std::string path)
      : diagnostics_(diagnostics), path_(std::move(path)) {}

  Site Field(std::string_view name) const;
  Site Item(size_t index) const { return {diagnostics_, Format("{}[{}]", path_, index)}; }
  const std::string& Path() const { return path_; }
  // The path as people know it from their files, which mostly leave out `jobSpec`.
  std::string Name() const;

  // Each adds a diagnostic whose message is this place's name, a space and the text.
  template <typename... Args>
  void Error(fmt::format_string<Args...> format, Args&&... args) const {
    Add(Severity::kError, FormatArguments(format, fmt::make_format_args(args...)));
  }
  template <typename... Args>
  void Warn(fmt::format_string<Args...> format, Args&&... args) const {
    Add(Severity::kWarning, FormatArguments(format, fmt::make_format_args(args...)));
  }
  template <typename... Args>
  void Note(fmt::format_string<Args...> format, Args&&... args) const {
    Add(Severity::kNotice, FormatArguments(format, fmt::make_format_args(args...)));
  }

 private:
  void Add(Severity severity, std::string_view text) const;

  Diagnostics* diagnostics_;
  std::string path_;
};

// For a job that was converted: what the user called each field, by its path in the result.
using Origins = StringMap;
// The same, about the field that the user gave.
Diagnostic Restated(Diagnostic diagnostic, const Origins& origins);

bool HasErrors(const Diagnostics& diagnostics);
// Whether `path` is `ancestor` or lies below it.
bool IsWithin(std::string_view path, std::string_view ancestor);
// "a.b[1]" becomes "a.b", and that "a".
std::string_view ParentPath(std::string_view path);

std::string_view SeverityName(Severity severity);
// "job.yaml:12: error: ...".
std::string Describe(const Diagnostic& diagnostic, std::string_view file);

}  // namespace shunter::spec
