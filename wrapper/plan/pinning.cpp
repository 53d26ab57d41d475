#include "plan/pinning.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "plan/pinning_gpus.hpp"
#include "plan/pinning_masks.hpp"
#include "plan/pinning_threads.hpp"

namespace hpcrun {
namespace {

int count_distinct(const std::vector<Core>& cores, int Core::*part) {
    std::set<int> seen;
    for (const Core& core : cores) seen.insert(core.*part);
    return static_cast<int>(seen.size());
}

// Why the ranks get no masks; empty if they do.
std::string reason_not_to_pin(const std::vector<Core>& cores, const PinRequest& request, long long threads) {
    if (request.mode == PinMode::off) return "pin is off";
    if (!request.user_binding.empty()) return "your own binding stands (" + printable(request.user_binding) + ")";
    if (cores.empty()) return "none of the allowed CPUs is known";
    if (request.ranks > count_cpus(cores)) return "there are more ranks than CPUs";
    if (!request.exclusive && request.ranks * threads < std::ssize(cores)) {
        return "other work may share these " + counted(std::ssize(cores), "core") +
               ", and the launch does not fill them";
    }
    return "";
}

// The CPUs that each rank asked for, if they can be had.
std::optional<int> settle_width(const PinRequest& request, std::optional<int> threads, int cpus, Strings& notices) {
    // A lone rank has nobody to keep clear of, and may be a parent whose OMP_NUM_THREADS is meant for each child.
    if (request.ranks == 1 && request.mode != PinMode::threads) threads.reset();
    const std::optional<int> width = request.cpus_per_task ? request.cpus_per_task : threads;
    if (!width || *width <= cpus / request.ranks) return width;
    notices.push_back((request.cpus_per_task ? "--cpus-per-task" : "OMP_NUM_THREADS") + std::string(" asks for ") +
                      counted(*width, "CPU") + " for each of " + counted(request.ranks, "rank") + ", but there are " +
                      std::to_string(cpus) + " in all; each rank gets an equal share");
    return std::nullopt;
}

std::vector<Mask> choose_masks(std::vector<Core> cores, int ranks, std::optional<int> width, const JobGpus& gpus) {
    if (!gpus.located()) return width ? masks_of_width(cores, ranks, *width, {}) : equal_shares(cores, ranks, {});
    const Attraction to_gpu = [&](int rank, const Core& core) { return gpus.nearness(rank, core); };
    // Ranks that each drive a GPU do better on its socket than with more cores on another.
    const auto is_far = [&](const Core& core) { return !gpus.on_socket(core.socket); };
    const bool fit_beside = std::ssize(cores) - std::ranges::count_if(cores, is_far) >= 2L * ranks;
    if (!width && ranks > 1 && ranks <= gpus.count() && fit_beside) std::erase_if(cores, is_far);
    std::vector<Mask> masks = width ? masks_of_width(cores, ranks, *width, to_gpu) : equal_shares(cores, ranks, to_gpu);
    gpus.match(masks);
    return masks;
}

// "2 ranks on 4 cores each, one rank a NUMA domain".
std::string describe_masks(const std::vector<Mask>& masks, const std::vector<Core>& cores, bool on_siblings) {
    const auto ranks = std::ssize(masks);
    std::string text =
        counted(ranks, "rank") + " on " +
        (on_siblings ? counted(count_cpus(masks[0]), "hardware thread") : counted(std::ssize(masks[0]), "core")) +
        (ranks > 1 ? " each" : "");
    if (count_distinct(cores, &Core::numa) == 1 || ranks == 1) return text;
    std::map<int, int> loads;
    int across = 0;
    for (const Mask& mask : masks) ++(count_distinct(mask, &Core::numa) == 1 ? loads[mask[0].numa] : across);
    if (across > 0) return text + ", " + std::to_string(across) + " of them across NUMA domains";
    const int most = std::ranges::max_element(loads, {}, [](const auto& load) { return load.second; })->second;
    if (most == 1) return text + ", one rank a NUMA domain";
    return text + ", " + (most * std::ssize(loads) > ranks ? "up to " : "") + std::to_string(most) +
           " ranks a NUMA domain";
}

void pin_ranks(Pinning& pinning, const std::vector<Core>& cores, const PinRequest& request,
               const Environment& environment, const JobGpus& gpus) {
    const auto width = settle_width(request, threads_asked_for(environment), count_cpus(cores), pinning.notices);
    const std::vector<Mask> masks = choose_masks(cores, request.ranks, width, gpus);
    const bool on_siblings = request.ranks * width.value_or(1) > std::ssize(cores);
    for (const Mask& mask : masks) {
        RankPinning& rank = pinning.ranks.emplace_back(RankPinning{.cpus = cpus_of(mask)});
        if (request.mode == PinMode::threads) rank.env = openmp_variables(mask, !width, environment);
    }
    pinning.pinned = true;
    pinning.reason = describe_masks(masks, cores, on_siblings);
    if (gpus.located()) pinning.reason += ", by the job's " + counted(gpus.count(), "GPU");
    if (width && !request.cpus_per_task) pinning.reason += " (from OMP_NUM_THREADS)";
}

void add_notices(Pinning& pinning, const PinRequest& request, const Environment& environment) {
    if (pinning.oversubscribed) {
        pinning.notices.push_back(counted(request.ranks, "rank") + " share " +
                                  counted(std::ssize(pinning.allowed), "CPU") +
                                  ", so they run unpinned and yield when idle");
    }
    const std::string threads = value_of(environment, "OMP_NUM_THREADS");
    if (pinning.pinned && !trim(threads).empty() && !threads_asked_for(environment)) {
        pinning.notices.push_back("OMP_NUM_THREADS is " + in_quotes(threads) +
                                  ", which is no count of threads; pinning ignores it");
    }
}

}  // namespace

Pinning plan_pinning(const Topology& topology, const PinRequest& request, const Environment& environment) {
    if (request.ranks < 1 || request.ranks > ranks_per_node_limit || request.cpus_per_task.value_or(1) < 1) {
        throw UsageError("a node takes 1 to " + std::to_string(ranks_per_node_limit) +
                         " ranks of at least one CPU; ask for fewer ranks or more nodes");
    }
    const std::vector<Core> cores = topology.cores_within(request.allowed);
    const JobGpus gpus(topology, request, environment);
    Pinning pinning;
    pinning.allowed = cores.empty() ? request.allowed.value_or(CpuSet()) : cpus_of(cores);
    pinning.oversubscribed = !pinning.allowed.empty() && request.ranks > std::ssize(pinning.allowed);

    const int threads = request.cpus_per_task.value_or(threads_asked_for(environment).value_or(1));
    if (const std::string reason = reason_not_to_pin(cores, request, threads); reason.empty()) {
        pin_ranks(pinning, cores, request, environment, gpus);
    } else {
        pinning.ranks.assign(request.ranks, {.cpus = pinning.allowed});
        pinning.reason = "not pinned: " + reason;
    }
    add_notices(pinning, request, environment);

    if (request.gpu_bind && gpus.count() == 0)
        pinning.notices.emplace_back("gpu-bind is on, but the job has no GPU here");
    if (request.gpu_bind && gpus.count() > 0) {
        for (int rank = 0; rank < request.ranks; ++rank) pinning.ranks[rank].env.merge(gpus.narrowed_for(rank));
    }
    return pinning;
}

int count_domains(const Topology& topology, const std::optional<CpuSet>& allowed, std::string_view domain) {
    static const std::map<std::string, int Core::*> parts{
        {"socket", &Core::socket}, {"numa", &Core::numa}, {"l3", &Core::l3}};
    const auto part = parts.find(to_lower(trim(domain)));
    if (part == parts.end()) {
        throw UsageError("--ntasks-per-node cannot be " + in_quotes(domain) + "; use a number, socket, numa or l3");
    }
    return std::max(1, count_distinct(topology.cores_within(allowed), part->second));
}

}  // namespace hpcrun
