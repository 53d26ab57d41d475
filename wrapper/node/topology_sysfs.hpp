// The parts of a topology that are quicker to read from sysfs than to have hwloc discover.
#pragma once

#include "node/topology.hpp"

namespace hpcrun {

// Whether hwloc will find CPUs under `root`. Where it finds none, it answers with those of the live machine.
bool describes_cpus(const fs::path& root);

// Adds the RDMA devices, and the GPUs if there are none yet.
void add_sysfs_devices(Topology& topology, const fs::path& root);

}  // namespace hpcrun
