// Which nodes to measure against which, and what the figures say of each. Pure; nodes are numbered from 0.
#pragma once

#include <map>

#include "probe/measurement.hpp"

namespace hpcrun {

using Pair = std::pair<int, int>;  // the lower number first
using Links = std::map<Pair, Measurement>;

// After this many rounds, every node has met every other.
int rounds_for_all_pairs(int nodes);

// The pairs of one round of a round-robin: no node is in two, and no pair comes twice.
std::vector<Pair> pairs_of_round(int nodes, int round);

struct Findings {
    Measurement typical;            // the median over the links of healthy nodes, which all are held against
    std::vector<int> bad_nodes;     // every link of theirs is slow or failed
    std::vector<Pair> bad_pairs;    // slow or failed, though both ends do well with others
    std::vector<Measurement> best;  // for each node, its best latency and its best bandwidth
};

Findings find_outliers(int nodes, const Links& links);

// One more round that puts the findings to the test: bad nodes meet good ones, and bad pairs meet again.
std::vector<Pair> pairs_to_confirm(int nodes, const Links& links);

// Keeps the better figures of a pair that was measured twice: a disturbance can only make them worse.
void add_measurement(Links& links, const Pair& pair, const Measurement& measurement);

}  // namespace hpcrun
