// Finds values of the user's that cannot work on this node, such as a device name copied from another cluster.
#pragma once

#include "plan/variables.hpp"

namespace hpcrun {

struct Mistake {
    std::string variable;
    std::string text;  // with the value that would work
    bool breaks_mpi = false;
};

// Only variables that the recipes would have set are judged, as only those are known to be read.
std::vector<Mistake> find_mistakes(const PlanInputs& inputs, const Cooked& cooked, const Rails& rails);

}  // namespace hpcrun
