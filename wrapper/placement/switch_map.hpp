// Where Slurm says that hosts are: their switches, or their blocks.
#pragma once

#include <optional>

#include "common/text.hpp"

namespace hpcrun {

// Every member is empty for a host that the topology does not list.
struct SwitchPlace {
    Strings path;       // its switches from the top down, or its block
    std::string tree;   // names the switches that are cabled together; empty for blocks
    std::string group;  // its block, or the highest switch under which the given hosts are within `max_hops`
};

struct SwitchMap {
    bool blocks = false;
    std::vector<SwitchPlace> places;  // one for each host
    std::optional<int> hops;          // the most switches between two of the hosts, if one switch is above them all
};

// `topology` is the output of `scontrol show topology`, or a topology.conf. Throws UsageError for a bad host list
// or a loop of switches.
SwitchMap locate_hosts(std::string_view topology, const Strings& hosts, int max_hops);

// Whether it has a switch or a block at all.
bool describes_switches(std::string_view topology);

}  // namespace hpcrun
