#pragma once

#include <string>

#include "api/rpc/method_table.h"
#include "api/spec/diagnostic.h"
#include "api/spec/job_shape.h"
#include "api/store/store.h"
#include "google/cloud/aiplatform/v1/training_pipeline.pb.h"

// The records of the models that pipelines register. Nothing is copied or served.
namespace shunter::training {

// What would keep the pipeline's model from being registered, told before the training and not
// after it. `parent` is a stored location.
void CheckModel(const store::Snapshot& snapshot, const std::string& parent,
                const vertex::TrainingPipeline& pipeline, const spec::Site& top);

// Stores `modelToUpload` as a new model, or as a new version of `parentModel`, and completes it.
Status RegisterModel(store::Transaction& transaction, vertex::TrainingPipeline& pipeline);

// ModelService's methods that get, list and delete.
void AddModelMethods(store::Store* store, rpc::MethodTable& methods);

}  // namespace shunter::training
