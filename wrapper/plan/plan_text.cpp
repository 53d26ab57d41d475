#include <fmt/format.h>

#include <algorithm>

#include "plan/drawing.hpp"
#include "plan/plan_formats.hpp"

namespace hpcrun {
namespace {

std::string row(std::string_view label, std::string_view text) {
    return fmt::format("{:<10}{}\n", label, printable(text));
}

std::string fabric_rows(const Fabric& fabric) {
    std::string text = row("Fabric", fabric.kind + ": " + fabric.reason);
    for (const ChosenPort& port : fabric.ports)
        text += row("", fmt::format("{}:{}  {}", port.device, port.port, port.reason));
    if (fabric.ports.empty() && !fabric.tcp_interfaces.empty()) {
        text += row("", join(fabric.tcp_interfaces, ", ") + "  the fastest that lead to other nodes");
    }
    const char* label = "Left out";
    for (const std::string& port : fabric.left_out) text += row(std::exchange(label, ""), port);
    return text;
}

std::string variable_rows(const Variables& variables) {
    if (variables.empty()) return "\n" + row("Variables", "none");
    std::map<std::string, Strings> by_reason;
    for (const auto& [name, variable] : variables) {
        by_reason[variable.reason].push_back(name + "=" + shell_quote(variable.value));
    }
    std::string text = "\nVariables\n";
    for (const auto& [reason, lines] : by_reason) {
        text += "  # " + printable(reason) + "\n";
        for (const std::string& line : lines) text += "  " + printable(line) + "\n";
    }
    return text;
}

std::string rank_variable_rows(const std::vector<RankPlan>& ranks) {
    std::vector<std::pair<std::string, CpuSet>> groups;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        std::string line;
        for (const auto& [name, variable] : ranks[rank].env) line += " " + name + "=" + shell_quote(variable.value);
        if (line.empty()) continue;
        if (groups.empty() || groups.back().first != line) groups.emplace_back(line, CpuSet());
        groups.back().second.insert(static_cast<int>(rank));
    }
    std::string text = groups.empty() ? "" : "\nVariables that follow each rank's CPUs and its nearest ports\n";
    for (const auto& [line, members] : groups) {
        text += fmt::format("  rank {}:{}\n", format_cpu_list(members), printable(line));
    }
    return text;
}

}  // namespace

std::string plan_as_text(const Plan& plan, const Request& request, const Topology& topology, int columns) {
    const MpiLibrary& mpi = request.mpi;
    std::string text = row("Step", fmt::format("{} on {}, {} on this one", counted(request.total_ranks, "rank"),
                                               counted(request.nodes, "node"), request.pin.ranks));
    text += row("MPI", mpi.is_mpi() ? describe(mpi) + ": " + mpi.evidence
                                    : "not known, so only what suits every MPI is set; name a program, or use --mpi");
    text += fabric_rows(plan.fabric) + row("Pinning", plan.pinning.reason);
    for (const std::string& notice : plan.notices) text += row("Notice", notice);
    text += variable_rows(plan.env) + rank_variable_rows(plan.ranks);
    return topology.cores.empty() ? text : text + "\n" + draw_node(topology, plan.pinning, plan.port_cpus, columns);
}

std::string plan_as_shell(const Plan& plan) {
    std::string text;
    for (const auto& [name, variable] : plan.env) text += "export " + name + "=" + shell_quote(variable.value) + "\n";
    return text;
}

}  // namespace hpcrun
