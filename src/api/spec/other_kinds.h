#pragma once

#include "api/spec/document.h"
#include "api/spec/job_file.h"

// The job files that are not Vertex jobs, but become one.
namespace shunter::spec {

bool IsLegacyFile(const Node& root);
void ReadLegacyFile(Node root, const Strings& assignments, JobDraft& draft);

bool IsPipelineFile(const Node& root);
void ReadPipelineFile(Node root, const Strings& assignments, JobDraft& draft);

}  // namespace shunter::spec
