// The node as a picture for the terminal: sockets, NUMA domains, L3s, NICs and who sits where.
#pragma once

#include "plan/pinning.hpp"

namespace hpcrun {

// `nics` maps each chosen port's name to the CPUs near it.
std::string draw_node(const Topology& topology, const Pinning& pinning, const std::map<std::string, CpuSet>& nics,
                      int columns = 100);

}  // namespace hpcrun
