#pragma once

#include "api/pipeline/placeholders.h"
#include "services/pipelines/node.h"

namespace shunter::pipelines {

// What an importer that has its inputs puts out. The artifact has no name yet.
StatusOr<PipelineValues> ImportedBy(const Node& leaf, const pipeline::Facts& facts);

// Importers that agree in this may share an artifact, in any pipeline.
std::string CacheKeyOfImport(const PipelineValues& imported);

}  // namespace shunter::pipelines
