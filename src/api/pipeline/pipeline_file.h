#pragma once

#include <optional>
#include <string_view>

#include "api/pipeline/pipeline.h"
#include "api/spec/diagnostic.h"

namespace shunter::pipeline {

// Each lightweight component brings its source, so these files are larger than a job's.
inline constexpr size_t kMaxFileBytes = size_t{64} << 20U;

struct PipelineFile {
  // A PipelineJob in JSON: `pipelineSpec`, and whatever else the file gave.
  Json job = Json::object();
  Pipeline pipeline;
  // In the order of their lines.
  spec::Diagnostics diagnostics;
};

// Reads and checks a compiled pipeline, or a PipelineJob that holds one, in YAML or JSON. Nothing
// if the file is of another kind.
std::optional<PipelineFile> ReadPipelineFile(std::string_view bytes);

}  // namespace shunter::pipeline
