#pragma once

#include <map>
#include <set>
#include <string>

#include "base/text.h"

namespace shunter::node {

// Arguments for bubblewrap, by the path that each makes. In this order a folder comes before all
// that is in it.
using SandboxMounts = std::map<std::string, Strings>;

// The part of this machine's files that a confined replica may read. It starts empty.
class MachineView {
 public:
  // Nothing in `hidden` is ever shown. A home folder is never shown whole, but a part of one can
  // be.
  MachineView(const Strings& hidden, const Strings& homes);

  // Shows a file or folder, if it exists, both at this path and at its real one.
  void Show(const std::string& path);
  // Leaves out what this user can read and others cannot.
  void ShowPublicPartOf(const std::string& folder);
  // Whether it is a folder that holds all kinds of things, such as /tmp or a home folder.
  bool IsCommonGround(const std::string& folder) const { return common_.contains(folder); }

  SandboxMounts Mounts() const;

 private:
  void Add(const std::string& source, const std::string& target);
  bool IsLeftOut(const std::string& path) const;
  bool HoldsLeftOut(const std::string& folder) const;

  std::set<std::string> hidden_;
  std::set<std::string> common_ = {"/",    "/dev", "/home", "/media", "/mnt",      "/proc",
                                   "/run", "/tmp", "/var",  "/gcs",   "/run/user", "/var/tmp"};
  SandboxMounts mounts_;
};

// Whether `path` is one of the mounts, or is in one.
bool IsShown(const SandboxMounts& mounts, const std::string& path);

// With all links resolved; "" if there is no such file.
std::string RealPathOf(const std::string& path);

}  // namespace shunter::node
