#include "services/tracking/metadata/filter_terms.h"

#include <set>

#include "api/resource/names.h"
#include "services/tracking/metadata/graph.h"

namespace shunter::metadata {
namespace {

using google::protobuf::Message;
using resource::Comparison;
using resource::FilterNode;
using resource::Predicate;
using NameSet = std::set<std::string>;

constexpr int kDeepestFunction = 5;

// A term that names some nodes, and matches those at the other ends of their edges.
struct EdgeTerm {
  const operations::Kind* kind;
  std::string_view collection;
  // What the matches are to the nodes that it names.
  std::vector<Relation> relations;
};

const EdgeTerm* EdgeTermOf(const FilterNode& term) {
  using enum Relation;
  static const std::map<std::string, EdgeTerm> kTerms = {
      {"incontext", {.kind = &Contexts(), .collection = "contexts", .relations = {kMember}}},
      {"parentcontexts", {.kind = &Contexts(), .collection = "contexts", .relations = {kChild}}},
      {"childcontexts", {.kind = &Contexts(), .collection = "contexts", .relations = {kParent}}},
      {"withexecution",
       {.kind = &Executions(), .collection = "executions", .relations = {kEvent, kContainer}}},
      {"withartifact",
       {.kind = &Artifacts(), .collection = "artifacts", .relations = {kEvent, kContainer}}}};
  const auto found = kTerms.find(ToLower(ReplaceAll(Join(term.path, "."), "_", "")));
  return found == kTerms.end() ? nullptr : &found->second;
}

// Stored names have the project's number, and a filter may have its id.
std::string AsStored(const std::string& name) {
  const StatusOr<resource::Name> parsed = resource::ParseName(name);
  return parsed.ok() ? parsed->Canonical() : name;
}

StatusOr<NameSet> LinkedBy(const store::Snapshot& snapshot, const FilterNode& term, int depth);

StatusOr<Predicate> EdgeTest(const store::Snapshot& snapshot, const FilterNode& term, int depth) {
  ASSIGN_OR_RETURN(NameSet names, LinkedBy(snapshot, term, depth));
  return Predicate([names = std::move(names)](const Message& node) {
    return names.contains(operations::Kind::NameOf(node));
  });
}

// A function's second argument. It tests a node, and the event that `link` then has.
StatusOr<Predicate> CompileArgument(const store::Snapshot& snapshot, const std::string& text,
                                    const Message& node, const MetadataLink* link, int depth) {
  const auto special = [&](FilterNode term) -> StatusOr<Predicate> {
    const std::string field = Join(term.path, ".");
    if (EdgeTermOf(term) != nullptr) return EdgeTest(snapshot, term, depth + 1);
    if (field == "input") {
      if (term.value != "true" && term.value != "false")
        return InvalidArgument("In the filter, input is true or false, not {}.",
                               Quoted(term.value));
      term.path = {"type"};
      term.value = term.value == "true" ? "INPUT" : "OUTPUT";
    } else if (field != "event_time" && field != "eventTime") {
      return FieldTest(std::move(term), node.GetDescriptor());
    }
    ASSIGN_OR_RETURN(const Predicate test, CompileFilter(term, vertex::Event::descriptor()));
    return Predicate([=](const Message&) { return link->has_event() && test(link->event()); });
  };
  ASSIGN_OR_RETURN(const FilterNode filter, resource::ParseFilter(text));
  return CompileFilter(filter, node.GetDescriptor(), special);
}

// The nodes that a term names, by a resource name or by a pattern of names.
StatusOr<Strings> NamedBy(const store::Snapshot& snapshot, const EdgeTerm& edge,
                          const std::string& value) {
  if (!Contains(value, "*")) {
    ASSIGN_OR_RETURN(const std::string name, edge.kind->Canonical(value));
    return Strings{name};
  }
  ASSIGN_OR_RETURN(const auto entries, snapshot.Entries(store::Everywhere(edge.collection)));
  const std::string pattern = AsStored(value);
  Strings names;
  for (const store::Snapshot::Entry& entry : entries) {
    if (MatchesWildcard(entry.name, pattern)) names.push_back(entry.name);
  }
  return names;
}

StatusOr<NameSet> LinkedBy(const store::Snapshot& snapshot, const FilterNode& term, int depth) {
  const EdgeTerm& edge = *EdgeTermOf(term);
  if (term.comparison != Comparison::kHas)
    return InvalidArgument(R"(In the filter, write {}:"NAME".)", term.path.front());
  if (depth > kDeepestFunction)
    return InvalidArgument("The filter's functions are nested over {} deep.", kDeepestFunction);
  const std::unique_ptr<Message> node = edge.kind->New();
  MetadataLink link;
  ASSIGN_OR_RETURN(const Predicate wanted,
                   CompileArgument(snapshot, term.argument.value_or(""), *node, &link, depth));
  ASSIGN_OR_RETURN(const Strings sources, NamedBy(snapshot, edge, term.value));
  NameSet names;
  for (const std::string& source : sources) {
    const Status loaded = snapshot.Load(source, *node);
    if (absl::IsNotFound(loaded)) continue;
    RETURN_IF_ERROR(loaded);
    for (const Relation relation : edge.relations) {
      ASSIGN_OR_RETURN(auto links, LinksOf(snapshot, source, relation));
      for (MetadataLink& next : links) {
        link = std::move(next);
        if (wanted(*node)) names.insert(link.target());
      }
    }
  }
  return names;
}

}  // namespace

StatusOr<Predicate> FieldTest(FilterNode term, const google::protobuf::Descriptor* type) {
  if (term.path == Strings{"name"}) term.value = AsStored(term.value);
  const bool negated = term.comparison == Comparison::kNotEqual;
  if (!Contains(term.value, "*") || (!negated && term.comparison != Comparison::kEqual))
    return CompileFilter(term, type);
  term.comparison = Comparison::kHas;
  ASSIGN_OR_RETURN(const Predicate fits, CompileFilter(term, type));
  return Predicate([=](const Message& node) { return fits(node) != negated; });
}

store::LinkTerms FilterTerms(store::Store* store, const google::protobuf::Descriptor* type) {
  return {
      .is_link = [](const FilterNode& term) { return EdgeTermOf(term) != nullptr; },
      .names = [](const store::Snapshot& snapshot, const FilterNode& term) -> StatusOr<Strings> {
        ASSIGN_OR_RETURN(const NameSet names, LinkedBy(snapshot, term, 1));
        return Strings(names.begin(), names.end());
      },
      .test = [store, type](const FilterNode& term) -> StatusOr<Predicate> {
        if (EdgeTermOf(term) == nullptr) return FieldTest(term, type);
        return store->ReadFor(
            [&](const store::Snapshot& snapshot) { return EdgeTest(snapshot, term, 1); });
      }};
}

}  // namespace shunter::metadata
