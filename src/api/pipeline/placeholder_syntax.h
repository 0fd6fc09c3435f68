#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/pipeline/placeholders.h"

namespace shunter::pipeline {

struct Placeholder {
  enum class Kind : uint8_t {
    // It has the form of one, but no meaning here.
    kUnknown,
    kExecutorInput,
    kOutputFile,
    kFact,
    kInputParameter,
    kOutputParameter,
    kInputArtifact,
    kOutputArtifact,
  };

  // Where it is in the text that was searched.
  size_t begin = 0;
  size_t end = 0;
  Kind kind = Kind::kUnknown;
  // Of the fact, the parameter or the artifact. For kUnknown, its first word.
  std::string name;
  // Of an artifact: its place in the list, and "uri", "path", "name", "metadata" or nothing.
  std::optional<size_t> index;
  std::string field;
  std::optional<std::string> metadata_key;
  // The level of a json_escape suffix.
  std::optional<int> escape;
};

// The first placeholder that begins at `from` or later.
std::optional<Placeholder> FindPlaceholder(std::string_view text, size_t from);

// The words that may follow "{{$.".
Strings PlaceholderWords();
const std::string& FactNamed(const Facts& facts, std::string_view name);

// The JSON of an argument that is a Concat or an IfPresent; null for any other.
Json ParseCompound(std::string_view argument);

}  // namespace shunter::pipeline
