#include "services/jobs/reduction.h"

#include "node/programs.h"
#include "reduce/serve.h"
#include "services/jobs/roster.h"
#include "services/jobs/vertex_variables.h"

namespace shunter::jobs {
namespace {

// A reducer holds nothing of the job's, so the job's rules on retries do not bind it.
constexpr int kMaxReducerRestarts = 100;

std::string AddressOf(const Member& reducer) {
  return Format("{}:{}", node::HostOf(reducer.Name()), node::PortOf(reducer.Name()));
}

node::Replica PlanReducer(const vertex::CustomJob& job, const Member& member,
                          const std::string& folder, const std::string& secret) {
  node::Replica replica{
      .name = member.Name(),
      .hostname = HostnameOf(job, member),
      .command = {Format("{}/{}", folder, node::kReducerFile), "--listen", AddressOf(member)},
      .restart_limit = kMaxReducerRestarts,
      .serves_others = true};
  StringMap& variables = replica.environment;
  for (const auto& variable : spec::EnvOf(job.job_spec().worker_pool_specs(member.pool)))
    variables[variable.name()] = ExpandReferences(variable.value(), variables);
  variables[reduce::kSecretVariable] = secret;
  return replica;
}

// Older NCCLs take only a plugin's name, not its path.
void OfferPluginToNccl(const std::string& folder, node::Replica& worker) {
  worker.environment.emplace("NCCL_NET_PLUGIN", "shunter");
  worker.environment.emplace("NCCL_COLLNET_ENABLE", "1");
  worker.library_folder = folder;
}

}  // namespace

void AddReduction(const vertex::CustomJob& job, const Machine& machine, const std::string& folder,
                  const std::string& secret, node::Gang& gang) {
  const std::vector<Member> reducers = ReducersOf(job.job_spec());
  Strings addresses;
  for (const Member& reducer : reducers) addresses.push_back(AddressOf(reducer));

  // An empty secret is none, and a reducer needs one to listen where other replicas reach it.
  for (node::Replica& worker : gang.replicas) {
    if (Lookup(worker.environment, reduce::kSecretVariable).empty())
      worker.environment.erase(reduce::kSecretVariable);
  }
  // What the user set stands. A secret of theirs on the primary, for reducers that they run
  // themselves, is the whole job's.
  const std::string shared_secret =
      gang.replicas.front().environment.emplace(reduce::kSecretVariable, secret).first->second;
  for (node::Replica& worker : gang.replicas) {
    StringMap& variables = worker.environment;
    variables.emplace(reduce::kSecretVariable, shared_secret);
    variables.emplace(reduce::kLibraryVariable, Format("{}/{}", folder, node::kReduceLibraryFile));
    if (reducers.empty()) continue;
    variables.emplace(reduce::kReducersVariable, Join(addresses, ","));
    OfferPluginToNccl(folder, worker);
  }
  for (const Member& member : reducers) {
    node::Replica reducer = PlanReducer(job, member, folder, shared_secret);
    // The program is static and runs in any image, so it takes one that the nodes need anyway.
    reducer.image = gang.replicas.front().image;
    reducer.resources = machine.ResourcesFor(job, job.job_spec().worker_pool_specs(member.pool));
    gang.replicas.push_back(std::move(reducer));
  }
  gang.program_folders = {folder};
}

}  // namespace shunter::jobs
