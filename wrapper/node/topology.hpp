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
    int l3 = 0;
    int kind = 0;  // 0 is the fastest
};

struct Gpu {
    std::string vendor;  // "nvidia", "amd", "intel"
    int index = 0;       // in PCI order, among its vendor's
    CpuSet near;
};

struct Topology {
    std::vector<Core> cores;                // in hwloc's logical order
    std::map<int, CpuSet> numa_cpus;        // by OS id, as sysfs's numa_node gives it
    std::map<std::string, CpuSet> devices;  // the CPUs near each RDMA device and network interface that hwloc saw
    std::vector<Gpu> gpus;

    CpuSet all_cpus() const;
};

struct TopologySource {
    fs::path root = "/";  // or a snapshot, which may hold no CPUs: then there are no cores
    fs::path xml;         // goes over `root`
};

// Throws UsageError for an XML file that hwloc cannot read.
Topology load_topology(const TopologySource& source);

}  // namespace hpcrun
