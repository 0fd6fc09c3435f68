#pragma once

#include <string>

#include "client/launcher/code.h"

// Building and pushing images with podman or docker. The engine's own output goes to standard
// error.
namespace shunter::launcher {

// Writes into `folder`, which is empty, a Dockerfile and all that it copies: an image that adds the
// code and its requirements to `base`, and runs the code's module if it has one.
Status WriteBuildContext(const Code& code, const std::string& base, const std::string& folder,
                         Strings& warnings);

// `wanted` if that is installed; for "", the first of podman and docker that works.
StatusOr<std::string> FindEngine(const std::string& wanted);

// Checked here, since an engine tells of a bad name only after the build or not at all.
Status CheckImageName(const std::string& name);

struct BuildOrder {
  Strings BuildCommand() const;
  Strings PushCommand(const std::string& tag) const;

  std::string engine;
  std::string context;
  std::string dockerfile;
  Strings tags;
  // NAME=VALUE.
  Strings build_arguments;
  std::string platform;
};

Status RunEngine(Strings command);

}  // namespace shunter::launcher
