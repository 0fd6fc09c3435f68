#include "services/storage/conditions.h"

#include <algorithm>
#include <array>

#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

// If-Match and its kin.
class HttpConditions {
 public:
  HttpConditions(const http::Request& request, Subject subject) {
    const std::string prefix = subject == Subject::kSource ? "x-goog-copy-source-if-" : "if-";
    match_ = request.Header(prefix + "match");
    none_match_ = request.Header(prefix + "none-match");
    unmodified_since_ = ParseHttpDate(request.Header(prefix + "unmodified-since"));
    modified_since_ = ParseHttpDate(request.Header(prefix + "modified-since"));
  }

  bool Any() const {
    return !match_.empty() || !none_match_.empty() || unmodified_since_ || modified_since_;
  }

  // `object` is null if there is none. As in HTTP, an ETag outranks a date.
  bool IsExpected(const Object* object) const {
    if (!match_.empty()) return object != nullptr && (match_ == "*" || HasETagOf(match_, *object));
    return !unmodified_since_ || (object != nullptr && SecondOf(*object) <= *unmodified_since_);
  }

  bool IsKnownToClient(const Object* object) const {
    if (object == nullptr) return false;
    if (!none_match_.empty()) return none_match_ == "*" || HasETagOf(none_match_, *object);
    return modified_since_ && SecondOf(*object) <= *modified_since_;
  }

 private:
  // HTTP's dates have whole seconds.
  static Nanos SecondOf(const Object& object) {
    return object.facts.modified_nanos() / kSecond * kSecond;
  }

  std::string match_;
  std::string none_match_;
  std::optional<Nanos> unmodified_since_;
  std::optional<Nanos> modified_since_;
};

Status UnmetHeader() {
  return FailedPrecondition(
      "At least one of the pre-conditions you specified did not hold: the object's ETag or time is "
      "not what the request's If header asks for.");
}

std::string ConditionPrefix(Subject subject) {
  return subject == Subject::kSource ? "ifSource" : "if";
}

}  // namespace

StatusOr<std::optional<int64_t>> NumberParameter(const StringMap& query, const std::string& name) {
  const std::string text = Lookup(query, name);
  const std::optional<int64_t> number = ParseInt(text);
  if (text.empty() || number) return number;
  return InvalidArgument("The parameter {} must be a whole number, not {}.", name, Quoted(text));
}

StatusOr<Preconditions> PreconditionsOf(const StringMap& query, Subject subject) {
  const std::string prefix = ConditionPrefix(subject);
  Preconditions conditions;
  ASSIGN_OR_RETURN(
      conditions.generation,
      NumberParameter(query, subject == Subject::kSource ? "sourceGeneration" : "generation"));
  if (conditions.generation == 0) conditions.generation.reset();
  ASSIGN_OR_RETURN(conditions.generation_match, NumberParameter(query, prefix + "GenerationMatch"));
  ASSIGN_OR_RETURN(conditions.generation_not_match,
                   NumberParameter(query, prefix + "GenerationNotMatch"));
  ASSIGN_OR_RETURN(conditions.metageneration_match,
                   NumberParameter(query, prefix + "MetagenerationMatch"));
  ASSIGN_OR_RETURN(conditions.metageneration_not_match,
                   NumberParameter(query, prefix + "MetagenerationNotMatch"));
  return conditions;
}

StringMap ParametersOf(const http::Request& request) {
  static constexpr auto kNames = std::to_array<std::pair<const char*, const char*>>({
      {"x-goog-if-generation-match", "ifGenerationMatch"},
      {"x-goog-if-metageneration-match", "ifMetagenerationMatch"},
      {"x-goog-copy-source-generation", "sourceGeneration"},
      {"x-goog-copy-source-if-generation-match", "ifSourceGenerationMatch"},
      {"x-goog-copy-source-if-metageneration-match", "ifSourceMetagenerationMatch"},
  });
  StringMap parameters = request.query;
  for (const auto& [header, name] : kNames) {
    if (request.headers.contains(header)) parameters[name] = request.Header(header);
  }
  return parameters;
}

StatusOr<StringMap> ParametersForChange(ObjectStore& objects, const Bucket& bucket,
                                        const std::string& name, const http::Request& request,
                                        Subject subject) {
  StringMap parameters = ParametersOf(request);
  const HttpConditions headers(request, subject);
  if (!headers.Any()) return parameters;
  const StatusOr<OpenedObject> opened = objects.Open(bucket, name, {});
  RETURN_IF_ERROR(UnlessNotFound(opened.status()));
  const Object* current = opened.ok() ? &opened->object : nullptr;
  ASSIGN_OR_RETURN(const Preconditions given, PreconditionsOf(parameters, subject));
  RETURN_IF_ERROR(given.Check(current));
  if (!headers.IsExpected(current) || headers.IsKnownToClient(current)) return UnmetHeader();
  const ObjectIndexEntry facts = current == nullptr ? ObjectIndexEntry() : current->facts;
  const std::string prefix = ConditionPrefix(subject);
  parameters[prefix + "GenerationMatch"] = std::to_string(facts.generation());
  parameters[prefix + "MetagenerationMatch"] = std::to_string(facts.metageneration());
  return parameters;
}

StatusOr<Preconditions> ConditionsForChange(ObjectStore& objects, const Bucket& bucket,
                                            const std::string& name, const http::Request& request,
                                            Subject subject) {
  ASSIGN_OR_RETURN(const StringMap parameters,
                   ParametersForChange(objects, bucket, name, request, subject));
  return PreconditionsOf(parameters, subject);
}

StatusOr<std::optional<OpenedObject>> OpenIfModified(ObjectStore& objects, const Bucket& bucket,
                                                     const std::string& name,
                                                     const http::Request& request) {
  ASSIGN_OR_RETURN(const Preconditions all, PreconditionsOf(ParametersOf(request)));
  // Reading a whole file for each of its ranges would take quadratic time.
  const Scrutiny scrutiny = request.Header("range").empty() ? Scrutiny::kContent : Scrutiny::kTimes;
  ASSIGN_OR_RETURN(OpenedObject opened,
                   objects.Open(bucket, name,
                                {.generation = all.generation,
                                 .generation_match = all.generation_match,
                                 .metageneration_match = all.metageneration_match},
                                scrutiny));
  const HttpConditions headers(request, Subject::kTarget);
  if (!headers.IsExpected(&opened.object)) return UnmetHeader();
  if (!all.Check(&opened.object).ok() || headers.IsKnownToClient(&opened.object))
    return std::nullopt;
  return opened;
}

bool HasETagOf(std::string_view header, const Object& object) {
  return std::ranges::any_of(Split(header, ','), [&](const std::string& item) {
    std::string_view tag = Trim(item);
    ConsumePrefix(tag, "W/");
    const std::string bare = ReplaceAll(tag, "\"", "");
    return bare == ETagOf(object) || Format("\"{}\"", bare) == XmlETagOf(object);
  });
}

}  // namespace shunter::storage
