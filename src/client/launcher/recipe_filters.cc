#include "client/launcher/recipe_filters.h"

#include <absl/time/time.h>

#include "api/resource/fields.h"
#include "api/spec/legacy_job.h"
#include "client/launcher/gin.h"
#include "client/launcher/packages.h"
#include "client/launcher/staging.h"

namespace shunter::launcher {
namespace {

struct Call {
  // The first, or the only one, of the values that a variable holds.
  StatusOr<std::string> Variable(size_t argument) const {
    ASSIGN_OR_RETURN(const Strings found, ValueOf(values, arguments[argument]));
    if (found.empty()) return OutOfRange("{} has no value.", arguments[argument]);
    return found.front();
  }

  Strings arguments;
  const Values& values;
  Inputs& inputs;
};

using Filter = std::function<StatusOr<Strings>(const Call&, const Strings&)>;
struct Entry {
  size_t least_arguments = 0;
  Filter apply;
};

// `change` makes a value of each value, or several.
template <typename Change>
Filter ForEach(Change change) {
  return [change](const Call& call, const Strings& input) -> StatusOr<Strings> {
    Strings output;
    for (const std::string& value : input) {
      ASSIGN_OR_RETURN(auto changed, change(call, value));
      const Strings several{std::move(changed)};
      output.insert(output.end(), several.begin(), several.end());
    }
    return output;
  };
}

using Text = StatusOr<std::string>;

Text Time(const Call& call, const std::string& seconds) {
  return absl::FormatTime(Join(call.arguments, " "),
                          absl::FromUnixSeconds(ParseInt(seconds).value_or(0)),
                          absl::LocalTimeZone());
}

Text Prefixed(const Call& call, const std::string& text) {
  const std::string& prefix = call.arguments[0];
  return text.starts_with(prefix) ? text : prefix + text;
}

Text WithValue(const std::string& binding, std::string (*spell)(std::string_view)) {
  const auto [key, value] = Cut(binding, "=");
  if (!Contains(binding, "=") || Trim(key).empty())
    return InvalidArgument("{} is not KEY=VALUE.", Quoted(binding));
  return Format("{}={}", Trim(key), spell(value));
}

// In the Model Garden's list of overrides, a bare comma or bracket would end the value.
std::string AsListedValue(std::string_view value) {
  const bool enclosed = value.starts_with('"') || value.starts_with('\'') ||
                        (value.starts_with('[') && value.ends_with(']'));
  const bool plain = !value.empty() && value.find_first_of(",[") == std::string_view::npos;
  return enclosed || plain ? std::string(value) : DumpJson(value);
}

Text StageOne(const Call& call, const std::string& path) {
  if (path.starts_with("gs://") || path.starts_with("/gcs/")) return path;
  ASSIGN_OR_RETURN(const std::string folder, call.Variable(0));
  return Stage(path, folder, call.inputs);
}

StatusOr<Strings> StageGin(const Call& call, const Strings& paths) {
  ASSIGN_OR_RETURN(const std::string folder, call.Variable(0));
  ASSIGN_OR_RETURN(const Strings search_paths, ValueOf(call.values, call.arguments[1]));
  return StageGinFiles(paths, search_paths, folder, call.inputs);
}

StatusOr<Strings> Product(const Call& /*call*/, const Strings& factors) {
  int64_t product = 1;
  for (const std::string& factor : factors) {
    if (!IsDigits(factor) ||
        __builtin_mul_overflow(product, ParseInt(factor).value_or(INT64_MAX), &product))
      return InvalidArgument("Cannot multiply {}.", Join(factors, " by "));
  }
  return factors.empty() ? Strings() : Strings{std::to_string(product)};
}

const std::map<std::string, Entry>& Filters() {
  // NOLINTBEGIN(modernize-use-designated-initializers): a table.
  static const std::map<std::string, Entry> kFilters = {
      {"join",
       {0,
        [](const Call&, const Strings& all) -> StatusOr<Strings> {
          return all.empty() ? all : Strings{Join(all, ",")};
        }}},
      {"first",
       {0,
        [](const Call&, const Strings& all) -> StatusOr<Strings> {
          return all.empty() ? all : Strings{all.front()};
        }}},
      {"product", {0, Product}},
      {"time", {1, ForEach(Time)}},
      {"quote",
       {0, ForEach([](const Call&, const std::string& text) -> Text { return DumpJson(text); })}},
      {"identifier", {0, ForEach([](const Call&, const std::string& text) -> Text {
                        return spec::AsLegacyJobId(text);
                      })}},
      {"prefixed", {1, ForEach(Prefixed)}},
      {"gin_binding", {0, ForEach([](const Call&, const std::string& binding) {
                         return WithValue(binding, AsGinValue);
                       })}},
      {"listed_binding", {0, ForEach([](const Call&, const std::string& binding) {
                            return WithValue(binding, AsListedValue);
                          })}},
      {"stage", {1, ForEach(StageOne)}},
      {"stage_gin", {2, StageGin}},
      {"package", {0, ForEach([](const Call& call, const std::string& path) {
                     return call.inputs.AddPackageAt(path);
                   })}},
      {"package_as", {1, ForEach([](const Call& call, const std::string& folder) {
                        return AddFolderAs(folder, call.arguments[0],
                                           {call.arguments.begin() + 1, call.arguments.end()},
                                           call.inputs);
                      })}},
      {"package_installed", {0, ForEach([](const Call& call, const std::string& name) {
                               return AddInstalled(name, call.inputs);
                             })}},
  };
  // NOLINTEND(modernize-use-designated-initializers)
  return kFilters;
}

Strings KeysOf(const auto& map) {
  Strings keys;
  keys.reserve(map.size());
  for (const auto& [key, value] : map) keys.push_back(key);
  return keys;
}

}  // namespace

StatusOr<Strings> ValueOf(const Values& values, std::string_view name) {
  if (const auto found = values.find(name); found != values.end()) return found->second;
  return OutOfRange("there is no variable {}.{}", Quoted(name),
                    resource::DidYouMean(name, KeysOf(values)));
}

StatusOr<Strings> ApplyFilter(const Strings& words, const Strings& input, const Values& values,
                              Inputs& inputs) {
  const std::string name = words.empty() ? "" : words.front();
  const auto filter = Filters().find(name);
  if (filter == Filters().end()) {
    return OutOfRange("there is no filter {}. There are {}.", Quoted(name),
                      Join(KeysOf(Filters()), ", "));
  }
  const Call call{
      .arguments = {words.begin() + 1, words.end()}, .values = values, .inputs = inputs};
  if (const size_t least = filter->second.least_arguments; call.arguments.size() < least)
    return OutOfRange("{} needs {}.", name, Counted(static_cast<int64_t>(least), "argument"));
  return filter->second.apply(call, input);
}

}  // namespace shunter::launcher
