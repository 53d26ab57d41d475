// Turns hwloc's tree of objects into a Topology.
#pragma once

#include "node/topology.hpp"

struct hwloc_topology;

namespace hpcrun {

Topology read_hwloc_objects(hwloc_topology* loaded);

}  // namespace hpcrun
