// Which CPUs each rank on a node gets. Pure: the plugin, the wrapper and `plan` all call plan_pinning.
#pragma once

#include <optional>

#include "common/environment.hpp"
#include "node/topology.hpp"

namespace hpcrun {

enum class PinMode { off, ranks, threads };

constexpr int ranks_per_node_limit = 8192;

struct PinRequest {
    int ranks = 1;                     // on this node
    std::optional<int> cpus_per_task;  // -c, or the allocation's; else OMP_NUM_THREADS; else an equal share
    std::optional<CpuSet> allowed;     // the step's CPUs on this node; all when left out
    bool exclusive = true;             // whether the allowed CPUs are this launch's alone
    std::string user_binding;          // the flag or variable with which the user bound the ranks; empty if none
    PinMode mode = PinMode::ranks;
    bool gpu_bind = false;
};

struct RankPinning {
    CpuSet cpus;      // all the allowed CPUs when the ranks are not pinned
    Environment env;  // OMP_* and visible GPUs; never a variable that the user set, but for narrowing the GPUs
};

struct Pinning {
    bool pinned = false;
    bool oversubscribed = false;  // more ranks than CPUs: the MPI should yield when idle
    std::vector<RankPinning> ranks;
    CpuSet allowed;
    std::string reason;  // one line: "2 ranks on 4 cores each, one rank a NUMA domain"
    Strings notices;
};

// `environment` is the user's: it tells OMP_NUM_THREADS and which GPUs the job was given.
// Throws UsageError past ranks_per_node_limit.
Pinning plan_pinning(const Topology& topology, const PinRequest& request, const Environment& environment);

// The ranks that --ntasks-per-node=socket, numa or l3 stands for. Throws UsageError for another word.
int count_domains(const Topology& topology, const std::optional<CpuSet>& allowed, std::string_view domain);

}  // namespace hpcrun
