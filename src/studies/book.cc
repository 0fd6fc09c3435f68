#include "studies/book.h"

#include "base/crypto.h"

namespace shunter::studies {

std::string TrialsOf(const std::string& owner) { return owner + "/trials"; }

std::string RunOf(const std::string& owner) { return owner + "/runs/1"; }

Book Book::New(const std::string& owner, const vertex::StudySpec& spec) {
  Book book{.owner = owner, .spec = spec, .problem = spec::ProblemOf(spec)};
  book.run.set_name(RunOf(owner));
  return book;
}

StatusOr<Book> Book::Open(const store::Snapshot& snapshot, const std::string& owner,
                          const vertex::StudySpec& spec) {
  Book book = New(owner, spec);
  ASSIGN_OR_RETURN(book.run, snapshot.Get<StudyRun>(RunOf(owner)));
  return book;
}

Status Book::LoadTrials(const store::Snapshot& snapshot) {
  ASSIGN_OR_RETURN(trials, snapshot.All<vertex::Trial>(TrialsOf(owner)));
  return OkStatus();
}

vertex::Trial& Book::Add(spec::TrialParameters parameters) {
  run.set_last_trial_id(run.last_trial_id() + 1);
  vertex::Trial& trial = trials.emplace_back();
  trial.set_id(std::to_string(run.last_trial_id()));
  trial.set_name(Format("{}/{}", TrialsOf(owner), trial.id()));
  trial.set_state(vertex::Trial::REQUESTED);
  *trial.mutable_parameters() = std::move(parameters);
  return trial;
}

size_t Book::AddSuggestions(size_t count, std::string_view seed, const search::Space& space) {
  if (count == 0) return 0;
  search::Problem asked = problem;
  asked.space = space;
  const std::vector<search::Point> points =
      search::Suggest(asked, spec::OutcomesOf(spec, problem.space, trials), count,
                      std::stoull(Sha256(seed).substr(0, 16), nullptr, 16));
  for (const search::Point& point : points) Add(spec::ParametersOf(space, point));
  return points.size();
}

}  // namespace shunter::studies
