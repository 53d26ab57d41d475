#include "placement/grouping.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

namespace hpcrun {
namespace {

using Mask = std::uint64_t;  // a bit for each criterion

std::string values_under(Mask mask, const std::vector<const Criterion*>& criteria, std::size_t node) {
    std::string joined;
    for (std::size_t index = 0; index < criteria.size(); ++index) {
        if ((mask >> index & 1) != 0) joined += criteria[index]->values[node] + '\n';
    }
    return joined;
}

// The nodes by the criteria that are known of them, the best known first.
std::vector<std::pair<Mask, Positions>> by_knowledge(const std::vector<const Criterion*>& criteria,
                                                     std::size_t node_count) {
    std::map<Mask, Positions> nodes;
    for (std::size_t node = 0; node < node_count; ++node) {
        Mask known = 0;
        for (std::size_t index = 0; index < criteria.size(); ++index) {
            if (!criteria[index]->values[node].empty()) known |= Mask{1} << index;
        }
        if (known != 0) nodes[known].push_back(node);
    }
    std::vector<std::pair<Mask, Positions>> sorted(nodes.begin(), nodes.end());
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const auto& a, const auto& b) { return std::popcount(a.first) > std::popcount(b.first); });
    return sorted;
}

}  // namespace

std::vector<Positions> group_nodes(const std::vector<const Criterion*>& criteria, std::size_t node_count) {
    constexpr std::size_t several = -1;
    std::vector<Positions> groups;
    for (const auto& [known, nodes] : by_knowledge(criteria, node_count)) {
        std::unordered_map<std::string, std::size_t> fitting;
        for (std::size_t group = 0; group < groups.size(); ++group) {
            const auto [entry, is_new] = fitting.try_emplace(values_under(known, criteria, groups[group][0]), group);
            if (!is_new) entry->second = several;
        }
        for (const std::size_t node : nodes) {
            const auto [entry, is_new] = fitting.try_emplace(values_under(known, criteria, node), groups.size());
            if (is_new) groups.emplace_back();
            if (entry->second != several) groups[entry->second].push_back(node);
        }
    }
    for (Positions& group : groups) std::sort(group.begin(), group.end());
    std::sort(groups.begin(), groups.end());
    return groups;
}

Positions order_by_path(const std::vector<Strings>& paths) {
    // Each prefix of a path is numbered when it is first seen.
    std::unordered_map<std::string, std::size_t> numbers;
    std::vector<Positions> numbered(paths.size());
    for (std::size_t node = 0; node < paths.size(); ++node) {
        std::size_t prefix = 0;
        const auto descend = [&](const std::string& step) {
            prefix = numbers.try_emplace(std::to_string(prefix) + ' ' + step, numbers.size() + 1).first->second;
            numbered[node].push_back(prefix);
        };
        std::for_each(paths[node].begin(), paths[node].end(), descend);
        descend("\n");  // so that a short path takes its turn among the longer ones that it starts
    }
    Positions order(paths.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](std::size_t a, std::size_t b) { return numbered[a] < numbered[b]; });
    return order;
}

}  // namespace hpcrun
