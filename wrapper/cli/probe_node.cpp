// hpcrun probe-node CONTACT LIBRARY [SETTING=VALUE...]: plans for this node, then serves `hpcrun probe`.
#include <sys/resource.h>

#include "cli/command.hpp"
#include "common/error.hpp"
#include "launch/node_set.hpp"
#include "launch/planner.hpp"
#include "probe/agent.hpp"

namespace hpcrun {
namespace {

// The launcher's own variables come first: under mpirun, Slurm's describe its daemon.
int launcher_number(const Environment& environment, std::initializer_list<const char*> names, int otherwise) {
    for (const char* name : names) {
        if (const auto number = number_of(environment, name)) return *number;
    }
    return otherwise;
}

std::string library_for(const std::string& kind) {
    return kind == "efa" || kind == "omnipath" || kind == "slingshot" || kind == "iwarp" ? "libfabric" : "ucx";
}

// MPICH adds nothing of its own to either library, so its plan is the library's.
void apply_plan(Planner& planner, const std::string& run, AgentSetup& setup) {
    const Plan plan = planner.plan(
        {.mpi = {.family = MpiFamily::mpich, .device = setup.node.library == "ucx" ? "ch4:ucx" : "ch4:ofi"},
         .environment = setup.environment,
         .nodes = 2,
         .total_ranks = 2,
         .step_token = run,
         .pin = {.mode = PinMode::off}});
    for (const auto& [name, variable] : plan.env) setup.environment[name] = variable.value;
    setup.obstacle = plan.stop;
}

void add_cpus(Planner& planner, AgentSetup& setup) {
    const CpuSet allowed = affinity_of();
    const Topology& topology = planner.topology();
    for (Core core : topology.cores) {
        std::erase_if(core.cpus, [&](int cpu) { return !allowed.contains(cpu); });
        if (!core.cpus.empty()) setup.cores.push_back(std::move(core));
    }
    const std::vector<ChosenPort>& ports = planner.fabric().ports;
    if (ports.empty() || !topology.devices.contains(ports[0].device)) return;
    setup.near_fabric = topology.devices.at(ports[0].device);
    std::erase_if(setup.near_fabric, [&](int cpu) { return !allowed.contains(cpu); });
}

int probe_node(const Arguments& arguments) {
    const Strings& words = arguments.rest;
    if (words.size() < 2) throw UsageError("probe-node is for hpcrun's own use; run `hpcrun probe`");
    const Environment& environment = arguments.environment;
    Planner planner(settings_on_node(environment, Strings(words.begin() + 2, words.end())));
    AgentSetup setup{
        .node = {.host = own_node_name(environment),
                 .kind = "tcp",
                 .library = "ucx",
                 .rank = launcher_number(environment, {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}, 0)},
        .launched = launcher_number(environment, {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS"}, 1),
        .environment = environment};
    try {
        setup.node.kind = planner.fabric().kind;
        setup.node.library = words[1] == "auto" ? library_for(setup.node.kind) : words[1];
        add_cpus(planner, setup);
        apply_plan(planner, words[0], setup);
    } catch (const Error& error) {
        setup.obstacle = error.what();
    }
    serve_probe(words[0], setup);
    return 0;
}

const Registration registration({.name = "probe-node", .takes_command_line = true, .run = probe_node});

}  // namespace
}  // namespace hpcrun
