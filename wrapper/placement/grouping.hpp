// Sorts nodes, given by their positions, into groups and into an order.
#pragma once

#include "placement/criteria.hpp"

namespace hpcrun {

using Positions = std::vector<std::size_t>;

// Nodes that agree in all of `criteria` share a group. A node that lacks some values joins the one group that fits
// those it has, and no group if several fit. Groups come in the order of their first nodes.
std::vector<Positions> group_nodes(const std::vector<const Criterion*>& criteria, std::size_t node_count);

// An order in which nodes whose paths start alike are neighbours. It moves as little as it can: the first node
// stays first, and nodes that are already grouped stay as they are.
Positions order_by_path(const std::vector<Strings>& paths);

}  // namespace hpcrun
