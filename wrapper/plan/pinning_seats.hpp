// Deals seats of one width out of a node's cores or hardware threads, by NUMA domain first and by L3 second.
#pragma once

#include <functional>

#include "node/topology.hpp"

namespace hpcrun {

// One thing to deal out: a core, or one of its hardware threads.
struct Unit {
    const Core* core = nullptr;  // all point into one vector, whose order is the node's
    int thread = 0;              // an index into the core's CPUs

    // Lower is dealt first: every core before any sibling, and fast cores before slow ones.
    std::pair<int, int> tier() const { return {thread, core->kind}; }
    bool operator<(const Unit& other) const { return std::pair(core, thread) < std::pair(other.core, other.thread); }
};
using Units = std::vector<Unit>;

// What one rank gets.
using Seat = Units;

// How near a core is to what a rank works with; higher is nearer.
using Attraction = std::function<int(int rank, const Core& core)>;

// Takes `count` seats of `width` units out of `pool`, which must hold that many, and leaves the rest there.
// An `attraction` goes before an even spread over the domains.
std::vector<Seat> deal_seats(Units& pool, int count, int width, const Attraction& attraction = {});

}  // namespace hpcrun
