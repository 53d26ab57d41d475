// Which interfaces carry TCP between nodes. Every node has the same address on docker0, so an MPI that tries it hangs.
#pragma once

#include "config/settings.hpp"
#include "node/network.hpp"
#include "plan/recipes.hpp"

namespace hpcrun {

struct TcpChoice {
    Strings interfaces;
    Strings subnets;  // of every interface that could serve, for the nodes to compare
};

// `shared_subnets` are those that all the step's nodes have; none if they were not asked.
TcpChoice choose_tcp(const Network& network, const CloudShape& shape, const Settings& settings,
                     const Strings& shared_subnets);

}  // namespace hpcrun
