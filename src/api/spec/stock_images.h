#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/spec/job_shape.h"

// Most tasks of a pipeline name an image only because they must, and need nothing of it but Python
// or a shell. A machine's own software can stand in for those.
namespace shunter::spec {

// Every pool of a pipeline's task has it, and Kubeflow's executor knows Vertex by it.
inline constexpr std::string_view kRunLabelsVariable = "VERTEX_AI_PIPELINES_RUN_LABELS";

bool IsOfPipeline(const vertex::WorkerPoolSpec& pool);

struct StockImage {
  static std::optional<StockImage> Parse(const std::string& image);

  // Otherwise it has only a shell.
  bool has_python = false;
  // Such as "3.11", or "" if the image's name does not say.
  std::string python_version;
  // Its `sh` is BusyBox's.
  bool has_ash = false;
};

// The stock image of a pipeline's task. Nothing for any other pool, and for a command that uses the
// image's package manager, which would change the machine.
std::optional<StockImage> StockImageOf(const vertex::WorkerPoolSpec& pool);

}  // namespace shunter::spec
