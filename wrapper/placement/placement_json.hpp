// A placement as the JSON of `hpcrun check`.
#pragma once

#include "placement/verdict.hpp"

namespace hpcrun {

std::string placement_json(const Placement& placement, const std::vector<NodeFacts>& nodes, bool refused);

}  // namespace hpcrun
