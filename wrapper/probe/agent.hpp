// The probe on one node: runs a link program for each measurement that the coordinator orders.
#pragma once

#include "node/topology.hpp"
#include "probe/coordinator.hpp"

namespace hpcrun {

struct AgentSetup {
    ProbeNode node;
    int launched = 1;         // how many agents there are
    Environment environment;  // the user's, with the planned settings
    CpuSet near_fabric;       // empty when not known
    std::vector<Core> cores;  // those that we may use
    std::string obstacle;     // why nothing can be measured from here; empty if it can
};

// `contact` is Coordinator::contact(). Returns when the coordinator hangs up. Throws Error if it cannot be reached.
// `plan` completes the setup once the subnets that the nodes share are known.
void serve_probe(const std::string& contact, AgentSetup setup,
                 const std::function<void(AgentSetup&, const std::string&)>& plan);

}  // namespace hpcrun
