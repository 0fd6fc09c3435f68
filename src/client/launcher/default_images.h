#pragma once

#include "api/spec/any_job.h"
#include "client/launcher/code.h"
#include "client/launcher/inputs.h"

// The images that a job gets at Vertex when its user names none.
namespace shunter::launcher {

// Stands for the image of packaged code until the job's machines are known.
inline constexpr std::string_view kImageToChoose = "default";

// The frameworks that some of `files` import, of torch, torchvision, tensorflow and jax.
Strings FrameworksIn(const Members& files);

// The default images have no PyTorch. For code that imports it and does not list it, this gives the
// packages that require the version on this machine.
StatusOr<Strings> AddUnlistedPyTorch(const Strings& frameworks, Requirements& requirements,
                                     Inputs& inputs);

// Replaces kImageToChoose by the image that fits each pool's machine.
Status ChooseImages(const Strings& frameworks, std::string_view region, spec::AnyJob& job);

// Google has withdrawn the images of ML Engine's runtimes. A legacy job gets TensorFlow's own image
// of the same version, and the packages of the runtime that trainers use most.
Status ReplaceRuntimeImages(spec::AnyJob& job, Inputs& inputs);

}  // namespace shunter::launcher
