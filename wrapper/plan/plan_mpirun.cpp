// A plan as a line for each MPI's own launcher, for use without hpcrun.
#include <fmt/format.h>

#include <algorithm>

#include "common/error.hpp"
#include "plan/plan_formats.hpp"

namespace hpcrun {
namespace {

void append(Strings& words, const Strings& more) {
    words.insert(words.end(), more.begin(), more.end());
}

// The node's variables, and those that every rank has alike.
Environment variables_of(const Plan& plan) {
    Environment variables;
    for (const auto& [name, variable] : plan.env) variables[name] = variable.value;
    for (const auto& entry : plan.ranks.front().env) {
        const auto agrees = [&](const RankPlan& rank) {
            return rank.env.contains(entry.first) && rank.env.at(entry.first).value == entry.second.value;
        };
        if (std::ranges::all_of(plan.ranks, agrees)) variables[entry.first] = entry.second.value;
    }
    return variables;
}

template <typename Format>
std::string each_rank(const Plan& plan, std::string_view separator, const Format& format) {
    Strings parts;
    for (const RankPlan& rank : plan.ranks) parts.push_back(format(rank.cpus));
    return join(parts, separator);
}

std::string first_cpu(const CpuSet& cpus) {
    return std::to_string(*cpus.begin());
}

std::string hexadecimal_mask(const CpuSet& cpus) {
    std::vector<int> digits(*cpus.rbegin() / 4 + 1);
    for (const int cpu : cpus) digits[cpu / 4] |= 1 << (cpu % 4);
    return fmt::format("{:x}", fmt::join(digits.rbegin(), digits.rend(), ""));
}

// Each rank's cores, by their place in the topology.
std::vector<std::set<std::size_t>> cores_of_ranks(const Plan& plan, const Topology& topology) {
    std::map<int, std::size_t> core_of;
    for (std::size_t core = 0; core < topology.cores.size(); ++core) {
        for (const int cpu : topology.cores[core].cpus) core_of[cpu] = core;
    }
    std::vector<std::set<std::size_t>> cores;
    for (const RankPlan& rank : plan.ranks) {
        cores.emplace_back();
        for (const int cpu : rank.cpus) cores.back().insert(core_of[cpu]);
    }
    return cores;
}

bool has_one_core_each(const Plan& plan, const Topology& topology) {
    return std::ranges::all_of(cores_of_ranks(plan, topology), [](const auto& cores) { return cores.size() == 1; });
}

// The --map-by value that gives the plan's cores, if there is one: it fills each domain from its first core.
std::string open_mpi_mapping(const Plan& plan, const Topology& topology) {
    const auto planned = cores_of_ranks(plan, topology);
    const std::size_t width = planned[0].size();
    for (const auto& [name, field] : {std::pair<std::string, int Core::*>("node", nullptr),
                                      {"socket", &Core::socket},
                                      {"numa", &Core::numa},
                                      {"l3cache", &Core::l3}}) {
        std::map<int, std::vector<std::size_t>> domains;
        for (std::size_t core = 0; core < topology.cores.size(); ++core) {
            domains[field == nullptr ? 0 : topology.cores[core].*field].push_back(core);
        }
        const std::size_t each = planned.size() / domains.size();
        std::vector<std::set<std::size_t>> mapped;
        for (const auto& [domain, cores] : domains) {
            for (std::size_t at = 0; at < each * width && at + width <= cores.size(); at += width) {
                mapped.emplace_back(&cores[at], &cores[at] + width);
            }
        }
        if (mapped == planned) return fmt::format("ppr:{}:{}:PE={}", each, name, width);
    }
    return "";
}

Strings open_mpi_words(const Plan& plan, const Request& request, const Topology& topology) {
    constexpr std::string_view parameter = "OMPI_MCA_";
    Strings words;
    for (const auto& [name, value] : variables_of(plan)) {
        append(words, name.starts_with(parameter) ? Strings{"--mca", name.substr(parameter.size()), value}
                                                  : Strings{"-x", name + "=" + value});
    }
    const std::string mapping = plan.pinning.pinned ? open_mpi_mapping(plan, topology) : "";
    if (!mapping.empty()) {
        append(words, {"--map-by", mapping, "--bind-to", "core"});
        return words;
    }
    append(words, {"--map-by", fmt::format("ppr:{}:node", request.pin.ranks), "--bind-to", "none"});
    if (plan.pinning.oversubscribed) words.emplace_back("--oversubscribe");
    if (!plan.pinning.pinned) return words;
    append(words, {"bash", "-c",
                   "cpus=(" + each_rank(plan, " ", format_cpu_list) +
                       R"(); exec taskset -c "${cpus[OMPI_COMM_WORLD_LOCAL_RANK]}" "$@")",
                   "pin"});
    return words;
}

Strings hydra_words(const Plan& plan, const Request& request, const Topology& topology) {
    Strings words{"-ppn", std::to_string(request.pin.ranks)};
    for (const auto& [name, value] : variables_of(plan)) append(words, {"-genv", name, value});
    if (!plan.pinning.pinned) return words;
    if (request.mpi.family != MpiFamily::intel) {
        const auto joined = [](const CpuSet& cpus) { return fmt::format("{}", fmt::join(cpus, "+")); };
        append(words, {"-bind-to", "user:" + each_rank(plan, ",", joined)});
    } else if (has_one_core_each(plan, topology)) {
        CpuSet firsts;
        for (const RankPlan& rank : plan.ranks) firsts.insert(*rank.cpus.begin());
        append(words, {"-genv", "I_MPI_PIN_PROCESSOR_LIST", format_cpu_list(firsts)});
    } else {
        append(words, {"-genv", "I_MPI_PIN_DOMAIN", "[" + each_rank(plan, ",", hexadecimal_mask) + "]"});
    }
    return words;
}

Strings platform_words(const Plan& plan, const Topology& topology) {
    Strings words;
    for (const auto& [name, value] : variables_of(plan)) append(words, {"-e", name + "=" + value});
    if (!plan.pinning.pinned) return words;
    const auto mask = [](const CpuSet& cpus) { return "0x" + hexadecimal_mask(cpus); };
    words.push_back(has_one_core_each(plan, topology) ? "-cpu_bind=MAP_CPU:" + each_rank(plan, ",", first_cpu)
                                                      : "-cpu_bind=MASK_CPU:" + each_rank(plan, ",", mask));
    return words;
}

}  // namespace

std::string plan_as_mpirun(const Plan& plan, const Request& request, const Topology& topology) {
    const MpiFamily family = request.mpi.family;
    if (!request.mpi.is_mpi() || family == MpiFamily::vendor) {
        throw UsageError("each MPI's mpirun has its own flags; name the program, or the MPI as in --mpi openmpi:4.1.4");
    }
    Strings words{"-np", std::to_string(request.total_ranks)};
    append(words, plan.launcher_flags);
    append(words, family == MpiFamily::openmpi    ? open_mpi_words(plan, request, topology)
                  : family == MpiFamily::platform ? platform_words(plan, topology)
                                                  : hydra_words(plan, request, topology));
    std::ranges::transform(words, words.begin(), shell_quote);
    return join(words, " ");
}

}  // namespace hpcrun
