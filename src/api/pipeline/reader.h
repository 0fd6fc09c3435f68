#pragma once

#include "api/pipeline/field.h"
#include "api/pipeline/pipeline.h"

// Each of these reads one message of a spec and reports the mistakes that lie within it. Whether
// its names refer to anything is checked afterwards.
namespace shunter::pipeline {

Pipeline ReadSpec(const Field& spec);

Dag ReadDag(const Field& dag);
// A ValueOrRuntimeParameter.
Source ReadRuntimeValue(const Field& value);

// An ExecutorSpec.
decltype(Component::body) ReadExecutor(const Field& executor);
ArtifactType ReadArtifactType(const Field& type);
// The `metadata` of an output or an importer, with schema 2.0.0's properties.
Json ReadMetadata(const Field& owner);

// Reports `field`, if it is given, as something that only Kubeflow on Kubernetes can do.
void RefuseKubernetesFeature(const Field& field);

}  // namespace shunter::pipeline
