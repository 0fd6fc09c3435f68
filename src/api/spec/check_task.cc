#include "api/spec/check_task.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "api/resource/names.h"

namespace shunter::spec {
namespace {

using google::protobuf::RepeatedPtrField;

constexpr int kMaxVariables = 100;
constexpr int kMaxPackages = 100;
constexpr size_t kLongestArguments = 100'000;
// Linux allows one argument or variable 128 KiB.
constexpr size_t kLongestWord = 130'000;

bool IsIdentifier(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

void CheckWord(std::string_view word, const Site& site) {
  if (word.find('\0') != std::string_view::npos) {
    site.Error("holds a NUL character, which no program can be given. Remove it.");
  }
  if (word.size() > kLongestWord) {
    site.Error("is {} bytes long; the limit is {}. Pass a file in a bucket instead.", word.size(),
               kLongestWord);
  }
}

void CheckWords(const RepeatedPtrField<std::string>& words, const Site& site) {
  for (int i = 0; i < words.size(); ++i) CheckWord(words[i], site.Item(i));
}

void CheckArguments(const RepeatedPtrField<std::string>& arguments, const Site& site) {
  size_t characters = 0;
  for (const std::string& argument : arguments) characters += CountCodePoints(argument);
  if (characters <= kLongestArguments) return CheckWords(arguments, site);
  site.Error("has {} characters in all; the limit is {}. Pass a file in a bucket instead.",
             characters, kLongestArguments);
}

void CheckEnv(const RepeatedPtrField<vertex::EnvVar>& variables, const Site& site) {
  if (variables.size() > kMaxVariables) {
    site.Error("has {} variables; the limit is {}.", variables.size(), kMaxVariables);
  }
  std::set<std::string_view> names;
  for (int i = 0; i < variables.size(); ++i) {
    const std::string& name = variables[i].name();
    const Site value = site.Item(i).Field("value");
    if (!IsIdentifier(name)) {
      site.Item(i).Field("name").Error(
          "is {}. Use letters, digits and \"_\", and do not start with a digit.", Quoted(name));
    } else if (!names.insert(name).second) {
      site.Item(i).Field("name").Warn("repeats {}; the later value wins.", name);
    }
    if (variables[i].value().empty()) {
      value.Error("is empty, and Vertex refuses that. Give {} a value, or leave the variable out.",
                  Quoted(name));
    }
    CheckWord(variables[i].value(), value);
  }
}

void CheckImage(const std::string& image, const Site& site) {
  if (image.empty()) {
    site.Error("is missing. Name an image, or \"host\" for this machine's own software.");
  } else if (std::ranges::any_of(image, [](unsigned char c) { return c <= ' '; })) {
    site.Error("is {}, but an image's name holds no spaces.", Quoted(image));
  } else if (image != kHostImage && Nearest(image, {std::string(kHostImage)}) &&
             image.size() <= kHostImage.size() + 1) {
    site.Warn("is {}. Did you mean \"host\"?", Quoted(image));
  }
}

void CheckContainer(const vertex::ContainerSpec& container, const Site& site) {
  CheckImage(container.image_uri(), site.Field("imageUri"));
  const Site command = site.Field("command");
  if (container.command().empty()) {
    if (container.image_uri() == kHostImage) {
      command.Error(
          "is missing, and the image \"host\" has no entry point. Give the program to run.");
    }
  } else if (container.command(0).empty()) {
    command.Item(0).Error("is empty. Give the program to run.");
  } else if (Contains(container.command(0), " ")) {
    command.Item(0).Warn(
        "is {}, and no shell will split it. Give each word as an item of the list, or use "
        "[sh, -c, ...].",
        Quoted(container.command(0)));
  }
  CheckWords(container.command(), command);
  CheckArguments(container.args(), site.Field("args"));
  CheckEnv(container.env(), site.Field("env"));
}

void CheckPackageUris(const RepeatedPtrField<std::string>& uris, const Site& site) {
  if (uris.empty()) site.Error("is missing. Give the gs:// path of a .tar.gz or .whl file.");
  if (uris.size() > kMaxPackages) {
    site.Error("has {} packages; the limit is {}.", uris.size(), kMaxPackages);
  }
  for (int i = 0; i < uris.size(); ++i) {
    const StatusOr<resource::ObjectUri> uri = resource::ParseObjectUri(uris[i]);
    if (!uri.ok()) {
      site.Item(i).Error("is wrong: {}", MessageOf(uri.status()));
    } else if (uri->object.empty() || Contains("/" + uri->object + "/", "/../")) {
      site.Item(i).Error("is {}, which names no object.", Quoted(uris[i]));
    } else if (!uri->object.ends_with(".tar.gz") && !uri->object.ends_with(".whl")) {
      site.Item(i).Warn("is not a .tar.gz or .whl file, so Vertex may not install it.");
    }
  }
  CheckWords(uris, site);
}

void CheckPackage(const vertex::PythonPackageSpec& package, const Site& site) {
  CheckImage(package.executor_image_uri(), site.Field("executorImageUri"));
  CheckPackageUris(package.package_uris(), site.Field("packageUris"));
  const std::string& name = package.python_module();
  const Site module_site = site.Field("pythonModule");
  if (name.empty()) {
    module_site.Error("is missing. Give the module to run, such as trainer.task.");
  } else if (Contains(name, "/") || name.ends_with(".py")) {
    const std::string stem = name.ends_with(".py") ? name.substr(0, name.size() - 3) : name;
    module_site.Error("is {}, a file's name. Give the module's: {}.", Quoted(name),
                      Quoted(ReplaceAll(stem, "/", ".")));
  }
  CheckWord(name, module_site);
  CheckArguments(package.args(), site.Field("args"));
  CheckEnv(package.env(), site.Field("env"));
}

}  // namespace

void CheckTask(const vertex::WorkerPoolSpec& pool, const Site& site) {
  if (pool.has_container_spec()) {
    CheckContainer(pool.container_spec(), site.Field("containerSpec"));
  } else if (pool.has_python_package_spec()) {
    CheckPackage(pool.python_package_spec(), site.Field("pythonPackageSpec"));
  } else {
    site.Field("containerSpec").Error("is missing. A pool needs it, or a pythonPackageSpec.");
  }
}

}  // namespace shunter::spec
