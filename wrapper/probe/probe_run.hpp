// A whole probe: its rounds, and their result as text, JSON or stored figures.
#pragma once

#include "probe/coordinator.hpp"

namespace hpcrun {

constexpr int default_probe_rounds = 3;

struct ProbeResult {
    std::vector<ProbeNode> nodes;
    Strings silent;
    int rounds = 0;  // those that confirm outliers included
    Links links;
    Findings findings;
    // The median over the links of nodes that are not at fault; then two cores of the first node.
    Measurement between_nodes, within_socket, between_sockets;
};

// Says its progress. Throws Error if the nodes have different fabrics.
ProbeResult run_probe(Coordinator& coordinator, int rounds);

std::string probe_text(const ProbeResult& result);
std::string probe_json(const ProbeResult& result);

}  // namespace hpcrun
