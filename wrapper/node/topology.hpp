// A node's CPUs and the devices near them, as plain data read once through hwloc.
#pragma once

#include <map>
#include <vector>

#include "common/cpu_list.hpp"
#include "common/files.hpp"

namespace hpcrun {

struct Core {
    std::vector<int> cpus;  // OS ids of its hardware threads
    int socket = 0;         // these three count from 0 across the node
    int numa = 0;
    int l3 = 0;    // cores with no L3 count as one for each socket
    int kind = 0;  // 0 is the fastest
    bool has_memory = true;
};

CpuSet cpus_of(const std::vector<Core>& cores);

struct Gpu {
    std::string vendor;  // "nvidia", "amd", "intel"
    int index = 0;       // in PCI order, among its vendor's
    CpuSet near;         // empty when not known
};

struct Topology {
    std::vector<Core> cores;                // in hwloc's logical order
    std::map<int, CpuSet> numa_cpus;        // by OS id, as sysfs's numa_node gives it
    std::map<std::string, CpuSet> devices;  // the CPUs near each RDMA device that tells
    std::vector<Gpu> gpus;
    bool has_l3 = true;

    CpuSet all_cpus() const { return cpus_of(cores); }
    // The cores, each cut down to the allowed CPUs; whole when none are named.
    std::vector<Core> cores_within(const std::optional<CpuSet>& allowed) const;
};

struct TopologySource {
    fs::path root = "/";  // or a snapshot, which may hold no CPUs: then there are no cores
    fs::path xml;         // goes over `root`
    fs::path cache;       // keeps the live node's CPUs between steps; by default a file of this user's on the node
};

// The live node is given whole, whatever the caller's mask and cgroup; HWLOC_XMLFILE stands in for it when set.
// Sets variables for hwloc while it runs, so no other thread may use the environment meanwhile.
// Throws UsageError for an XML file that hwloc cannot read.
Topology load_topology(const TopologySource& source);

// Copies the files that load_topology reads from this node's sysfs into a snapshot.
void save_topology(const fs::path& snapshot);

}  // namespace hpcrun
