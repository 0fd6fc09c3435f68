#pragma once

#include <string>

#include "base/status.h"

namespace shunter::launcher {

inline constexpr size_t kLargestLockFile = size_t{64} << 20U;

// The name that a specifier starts with, in the one spelling by which packages are compared.
std::string CanonicalName(std::string_view specifier);
// `a` and `b`, for `torch[a, b]>=2`.
Strings ExtrasIn(std::string_view specifier);
// `>=2` for that, or for `torch (>=2)`.
std::string RangeIn(std::string_view specifier);

// One version of a package, which is installed without a look at what it requires.
struct Pin {
  // `NAME==VERSION` or `NAME @ URL`.
  std::string package;
  // The condition under which it is wanted, such as `sys_platform == "linux"`; "" for always.
  std::string marker;
  // Each as `sha256:HEX`. The file that is installed must have one of them.
  Strings hashes;
};

// What a job needs installed, in the forms that it can carry.
struct Requirements {
  // A requirements file, with those that it includes.
  Status AddFile(const std::string& path, Strings& warnings);
  // The lines of such a file in which a tool has listed every package that is needed. Paths in it
  // start at `folder`.
  Status AddLockedLines(std::string_view text, const std::string& folder, Strings& warnings);
  Status AddSpecifier(std::string specifier);
  // Specifiers with commas between them, as in `torch>=2,<3,tqdm`.
  Status AddList(std::string_view list);
  // A further place to look for packages: an index's URL, or a folder of wheels.
  void AddIndex(const std::string& place);
  void Remove(std::string_view name);

  // The pins as a requirements file.
  std::string LockText() const;
  // A constraints file that holds every later install to the pins and the constraints.
  std::string ConstraintsText() const;

  // For pip to resolve, as a package's metadata has them.
  Strings specifiers;
  std::vector<Pin> pins;
  Strings constraints;
  // pip's options, as the variables that stand for them.
  StringMap variables;
  // Archives and folders on this machine.
  Strings local_packages;
  // The extras of the project itself, which a file asks for by `-e .[train]`.
  Strings own_extras;
  // The pins come from a lock file, and so hold all that the project declares.
  bool is_locked = false;
  // The versions of Python for which the pins were chosen, as in `>=3.11`.
  std::string python_versions;
};

}  // namespace shunter::launcher
