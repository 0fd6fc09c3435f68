#include "api/store/job_index.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "api/resource/fields.h"
#include "api/resource/filter.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/custom_job.pb.h"
#include "google/cloud/aiplatform/v1/hyperparameter_tuning_job.pb.h"
#include "google/cloud/aiplatform/v1/nas_job.pb.h"

namespace shunter::store {
namespace {

namespace pb = google::protobuf;
namespace vertex = google::cloud::aiplatform::v1;
using resource::Comparison;
using resource::FilterNode;
using Positions = std::vector<int64_t>;

// The terms are part of the store's format.
constexpr std::string_view kNamePrefix = "display_name=";
constexpr std::string_view kTimePrefix = "create_time=";
std::string LabelPrefix(std::string_view key) { return Format("labels.{}=", key); }
std::string StateTerm(int state) { return Format("state={}", state); }
std::string TimeTerm(Nanos time) {
  return Format("{}{:019}", kTimePrefix, std::max<Nanos>(time, 0));
}

template <typename Job>
std::set<std::string> TermsAs(std::string_view bytes) {
  Job job;
  if (!job.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return {};
  std::set<std::string> terms = {std::string(kNamePrefix) + job.display_name(),
                                 StateTerm(job.state()),
                                 TimeTerm(resource::FromTimestamp(job.create_time()))};
  for (const auto& [key, value] : job.labels()) terms.insert(LabelPrefix(key) + value);
  return terms;
}

std::set<std::string> TermsOf(const pb::Message& type, std::optional<std::string_view> bytes) {
  if (!bytes) return {};
  if (&type == &vertex::CustomJob::default_instance()) return TermsAs<vertex::CustomJob>(*bytes);
  if (&type == &vertex::NasJob::default_instance()) return TermsAs<vertex::NasJob>(*bytes);
  return TermsAs<vertex::HyperparameterTuningJob>(*bytes);
}

// The terms from `low` up to, and without, `high` that hold `part`.
struct Span {
  std::string low;
  std::string high;
  std::string part;
};
// A job can match only if it has a term in one of these.
using Clause = std::vector<Span>;

Span Exactly(const std::string& term) { return {.low = term, .high = term + '\0'}; }
// UTF-8 has no such byte.
Span StartingWith(const std::string& prefix) { return {.low = prefix, .high = prefix + '\xff'}; }

std::optional<Clause> TextClause(const std::string& prefix, const FilterNode& term) {
  if (term.comparison == Comparison::kEqual) return Clause{Exactly(prefix + term.value)};
  if (term.comparison != Comparison::kHas) return std::nullopt;
  const Strings pieces = Split(term.value, '*');
  const bool anchored = pieces.size() > 1 && IsUtf8(pieces.front());
  Span span = StartingWith(anchored ? prefix + pieces.front() : prefix);
  span.part = std::ranges::max(pieces, {}, &std::string::size);
  return Clause{span};
}

std::optional<Clause> TimeClause(const FilterNode& term) {
  const std::optional<Nanos> time = ParseTimestamp(term.value);
  const Comparison comparison = term.comparison;
  if (!time || comparison == Comparison::kNotEqual) return std::nullopt;
  Span span = Exactly(TimeTerm(*time));
  const Span all = StartingWith(std::string(kTimePrefix));
  if (comparison == Comparison::kLess || comparison == Comparison::kLessOrEqual) span.low = all.low;
  if (comparison == Comparison::kGreater || comparison == Comparison::kGreaterOrEqual)
    span.high = all.high;
  return Clause{span};
}

bool IsAboutStateAlone(const FilterNode& node) {
  if (node.kind == FilterNode::Kind::kTerm) return node.path == Strings{"state"};
  return !node.children.empty() && std::ranges::all_of(node.children, IsAboutStateAlone);
}

// There are few states, so the filter itself is asked about each.
std::optional<Clause> StateClause(const FilterNode& node) {
  const auto matches = resource::CompileFilter(node, vertex::CustomJob::descriptor());
  if (!matches.ok()) return std::nullopt;
  Clause clause;
  vertex::CustomJob job;
  for (int state = vertex::JobState_MIN; state <= vertex::JobState_MAX; ++state) {
    job.set_state(static_cast<vertex::JobState>(state));
    if ((*matches)(job)) clause.push_back(Exactly(StateTerm(state)));
  }
  return clause;
}

std::optional<Clause> TermClause(const pb::Descriptor* type, const FilterNode& term) {
  const pb::FieldDescriptor* field = resource::FindField(type, term.path.front());
  if (field == nullptr) return std::nullopt;
  const Strings rest(term.path.begin() + 1, term.path.end());
  if (field->name() == "labels" && !rest.empty())
    return TextClause(LabelPrefix(Join(rest, ".")), term);
  if (field->name() == "labels" && term.comparison == Comparison::kHas)
    return Clause{StartingWith(LabelPrefix(term.value))};
  if (field->name() == "display_name") return TextClause(std::string(kNamePrefix), term);
  if (field->name() == "create_time" && rest.empty()) return TimeClause(term);
  return std::nullopt;
}

bool IsOneTimeSpan(const Clause& clause) {
  return clause.size() == 1 && clause[0].low.starts_with(kTimePrefix);
}

// Two bounds on the time are one short span, where each alone may hold half of all jobs.
void Add(Clause clause, std::vector<Clause>& clauses) {
  const auto other = std::ranges::find_if(clauses, IsOneTimeSpan);
  if (!IsOneTimeSpan(clause) || other == clauses.end()) return clauses.push_back(std::move(clause));
  Span& span = other->front();
  span.low = std::max(span.low, clause[0].low);
  span.high = std::min(span.high, clause[0].high);
}

// Adds clauses that every match of `node` satisfies.
void AddClauses(const pb::Descriptor* type, const FilterNode& node, std::vector<Clause>& clauses) {
  if (const bool state = IsAboutStateAlone(node); state || node.kind == FilterNode::Kind::kTerm) {
    if (auto clause = state ? StateClause(node) : TermClause(type, node))
      Add(*std::move(clause), clauses);
  } else if (node.kind == FilterNode::Kind::kAll) {
    for (const FilterNode& child : node.children) AddClauses(type, child, clauses);
  } else if (node.kind == FilterNode::Kind::kAny) {
    Clause either;
    for (const FilterNode& child : node.children) {
      std::vector<Clause> own;
      AddClauses(type, child, own);
      if (own.empty()) return;
      std::ranges::move(own.front(), std::back_inserter(either));
    }
    clauses.push_back(std::move(either));
  }
}

// Nothing if there are more than `most`.
StatusOr<std::optional<Positions>> Gather(Connection& connection, const Clause& clause,
                                          size_t most) {
  using Blob = Connection::Blob;
  Positions positions;
  const auto take = [&](const Connection::Row& row) {
    positions.push_back(row.Integer(0));
    return positions.size() <= most;
  };
  for (const auto& [low, high, part] : clause) {
    RETURN_IF_ERROR(
        part.empty()
            ? connection.Run("SELECT position FROM terms WHERE term >= ? AND term < ?",
                             {Blob{low}, Blob{high}}, take)
            : connection.Run(
                  "SELECT position FROM terms WHERE term >= ? AND term < ? AND holds(term, ?)",
                  {Blob{low}, Blob{high}, Blob{part}}, take));
    if (positions.size() > most) return std::nullopt;
  }
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  return positions;
}

}  // namespace

const pb::Message* IndexedType(std::string_view collection) {
  if (!collection.starts_with("projects/")) return nullptr;
  if (collection.ends_with("/customJobs")) return &vertex::CustomJob::default_instance();
  if (collection.ends_with("/nasJobs")) return &vertex::NasJob::default_instance();
  if (collection.ends_with("/hyperparameterTuningJobs"))
    return &vertex::HyperparameterTuningJob::default_instance();
  return nullptr;
}

Status UpdateIndex(Connection& connection, const pb::Message& type, int64_t position,
                   std::optional<std::string_view> before, std::optional<std::string_view> after) {
  std::set<std::string> stale = TermsOf(type, before);
  for (const std::string& term : TermsOf(type, after)) {
    if (stale.erase(term) > 0) continue;
    RETURN_IF_ERROR(connection.Run("INSERT OR IGNORE INTO terms VALUES (?, ?)",
                                   {Connection::Blob{term}, position}));
  }
  for (const std::string& term : stale) {
    RETURN_IF_ERROR(connection.Run("DELETE FROM terms WHERE term = ? AND position = ?",
                                   {Connection::Blob{term}, position}));
  }
  return OkStatus();
}

Status FillIndex(Connection& connection) {
  Status status;
  RETURN_IF_ERROR(connection.Run(
      "SELECT position, collection, body FROM resources", {}, [&](const Connection::Row& row) {
        if (const pb::Message* type = IndexedType(row.Bytes(1)))
          status = UpdateIndex(connection, *type, row.Integer(0), std::nullopt, row.Bytes(2));
        return status.ok();
      }));
  return status;
}

StatusOr<std::optional<Positions>> Candidates(Connection& connection, const pb::Message& type,
                                              const FilterNode& filter) {
  // Reading this many jobs costs about what another long clause would.
  constexpr size_t kFew = 1500;
  std::vector<Clause> clauses;
  AddClauses(type.GetDescriptor(), filter, clauses);
  // A search for a part reads its whole span, however few it finds.
  std::ranges::stable_partition(clauses, [](const Clause& clause) {
    return std::ranges::all_of(clause, &std::string::empty, &Span::part);
  });
  for (size_t i = 0; clauses.size() > 1 && i < clauses.size(); ++i) {
    ASSIGN_OR_RETURN(auto few, Gather(connection, clauses[i], kFew));
    if (few) return few;
  }
  std::optional<Positions> common;
  for (const Clause& clause : clauses) {
    ASSIGN_OR_RETURN(auto all, Gather(connection, clause, SIZE_MAX));
    if (common && all) {
      std::erase_if(*common, [&](int64_t at) { return !std::ranges::binary_search(*all, at); });
    } else {
      common = std::move(all);
    }
    if (common && common->size() <= kFew) break;
  }
  return common;
}

}  // namespace shunter::store
