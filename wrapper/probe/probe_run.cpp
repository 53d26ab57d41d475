#include "probe/probe_run.hpp"

#include <fmt/format.h>

#include "common/error.hpp"

namespace hpcrun {
namespace {

constexpr int most_confirming_rounds = 2;

void require_one_fabric(const std::vector<ProbeNode>& nodes) {
    for (const ProbeNode& node : nodes) {
        if (node.kind == nodes[0].kind) continue;
        throw Error(
            fmt::format("{} has the fabric {}, but {} has {}. `hpcrun check` lists the groups; "
                        "--fabric tcp measures the network that all share",
                        nodes[0].host, nodes[0].kind, node.host, node.kind));
    }
}

}  // namespace

ProbeResult run_probe(Coordinator& coordinator, int rounds) {
    ProbeResult result{.nodes = coordinator.nodes()};
    require_one_fabric(result.nodes);
    const int count = static_cast<int>(result.nodes.size());
    const auto measure = [&](const std::string& title, const std::vector<Pair>& pairs) {
        say(title + ": " + counted(std::ssize(pairs), "pair"));
        const std::vector<Measurement> measurements = coordinator.measure_pairs(pairs);
        for (std::size_t index = 0; index < pairs.size(); ++index) {
            add_measurement(result.links, pairs[index], measurements[index]);
        }
        ++result.rounds;
    };
    rounds = std::min(rounds, rounds_for_all_pairs(count));
    for (int round = 0; round < rounds; ++round) {
        measure(fmt::format("round {} of {}", round + 1, rounds), pairs_of_round(count, round));
    }
    for (int round = 0; round < most_confirming_rounds; ++round) {
        const std::vector<Pair> pairs = pairs_to_confirm(count, result.links);
        if (!pairs.empty()) measure("a second look at the outliers", pairs);
    }
    result.findings = find_outliers(count, result.links);
    result.between_nodes = count > 1 ? result.findings.typical : Measurement{.failure = "there is one node"};
    say("inside " + result.nodes[0].host);
    result.within_socket = coordinator.measure_inside(0, "within-socket");
    result.between_sockets = coordinator.measure_inside(0, "between-sockets");
    return result;
}

}  // namespace hpcrun
