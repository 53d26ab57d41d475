// Which of the fabric's ports each rank uses.
#pragma once

#include <functional>

#include "plan/port_choice.hpp"

namespace hpcrun {

constexpr std::size_t most_rails = 4;

// Whether each rail reaches the others, so that two ranks that hold different ones can still talk.
bool reach_each_other(const Rails& rails, const Network& network);

// The rails for ranks that must all use the same: on every node the same networks, in the same order.
Rails common_rails(Rails rails, bool routed);

// Empty when not known.
CpuSet cpus_near(const RdmaPort& port, const Topology& topology);

// Each rank's nearest rails. Ranks that are near more than most_rails share those out.
std::vector<Rails> nearest_rails(const Rails& rails, const Topology& topology, const std::vector<RankPinning>& ranks);

// How to make UCX, which takes one GID index for all its devices, use the right address on each rail.
struct GidSetting {
    Rails rails;  // fewer, if nothing else helps
    std::optional<int> index;
    Strings subnets;
};
GidSetting settle_gids(const Rails& rails, const Network& network, const std::function<bool()>& can_filter_subnets);

std::optional<int> common_gid_index(const Rails& rails);
bool ucx_finds_gids_itself(const Rails& rails);

}  // namespace hpcrun
