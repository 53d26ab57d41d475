// Masks for a number of ranks on the cores that they may use, in the node's order.
#pragma once

#include "plan/pinning_seats.hpp"

namespace hpcrun {

// A rank's CPUs, core by core: each is a core of the node, cut down to the CPUs that the rank gets.
using Mask = std::vector<Core>;

int count_cpus(const std::vector<Core>& cores);

// Exactly `width` CPUs for each rank. The cores must hold ranks * width CPUs.
std::vector<Mask> masks_of_width(const std::vector<Core>& cores, int ranks, int width, const Attraction& attraction);

// The same number of whole cores for each rank, or of CPUs if cores are too few. There must be a CPU for each rank.
std::vector<Mask> equal_shares(const std::vector<Core>& cores, int ranks, const Attraction& attraction);

}  // namespace hpcrun
