#include "report/network.hpp"

#include <algorithm>
#include <cmath>

#include "record/link_figures.hpp"
#include "report/thresholds.hpp"
#include "report/units.hpp"

namespace hpcrun {
namespace {

bool take(NetworkModel& network, const std::optional<LinkSpeed>& speed, const std::string& kind) {
    if (!speed || speed->latency_seconds <= 0 || speed->bytes_per_second <= 0) return false;
    network = {network.name, speed->latency_seconds, speed->bytes_per_second, "probed on " + kind};
    return true;
}

void add_point_to_point(Demand& demand, const Measures& step) {
    const std::vector<RankRecord>& ranks = step.record->ranks;
    const bool spread = step.nodes == 1;
    std::vector<double> messages, link_bytes(spread ? ranks.size() : step.hosts.size());
    for (std::size_t from = 0; from < ranks.size(); ++from) {
        Volume sent;
        for (const PeerTraffic& peer : ranks[from].peers) {
            if (spread ? peer.rank != ranks[from].rank : step.leaves_node(from, peer)) sent += volume_of(peer);
        }
        link_bytes[spread ? from : step.host_of[from]] += sent.bytes;
        if (sent.messages > 0) messages.push_back(sent.messages);
    }
    if (messages.empty()) return;
    const auto median = messages.begin() + static_cast<long>(messages.size() - 1) / 2;
    std::nth_element(messages.begin(), median, messages.end());
    // Blocking sends and receives take turns, so a rank waits out its partner's message as well as its own.
    const double in_turn =
        std::min(step.role(CallRole::send).blocking_count, step.role(CallRole::receive).blocking_count);
    const double turns = 1 + std::min(ratio(in_turn, step.point_to_point().messages), 1.0);
    demand.latencies += *median * turns;
    demand.bytes += *std::max_element(link_bytes.begin(), link_bytes.end()) * turns;
}

void add_collectives(Demand& demand, const Measures& step) {
    const double links = step.nodes == 1 ? step.ranks : step.nodes;
    const double rounds = std::ceil(std::log2(links)), remote = (links - 1) / links;
    const double ranks_a_link = step.ranks / links;
    const auto add = [&](CallRole role, double latencies, double bytes) {
        const RoleTotals& totals = step.role(role);
        const Volume each{totals.count / step.measured_ranks * latencies, totals.bytes / step.measured_ranks * bytes};
        demand.latencies += each.messages;
        demand.bytes += each.bytes;
        demand.collectives += {each.messages * (links - 1), each.bytes * (links - 1)};
    };
    add(CallRole::barrier, rounds, 0);
    add(CallRole::rooted, rounds, 1);
    add(CallRole::global, rounds, 2 * remote);
    add(CallRole::all_to_all, rounds, ranks_a_link * remote);
    add(CallRole::neighbourhood, 1, 1);
}

}  // namespace

Networks load_networks(const fs::path& records, const std::string& fabric_kind) {
    Networks networks;
    if (const auto own = load_link_figures(records, fabric_kind)) {
        take(networks.shared_memory, own->within_socket, "one node");
    }
    if (const auto tcp = load_link_figures(records, "tcp")) take(networks.ordinary, tcp->between_nodes, "tcp");
    const Strings kinds = fabric_kind.empty() || fabric_kind == "tcp"
                              ? split("infiniband roce cloud-rdma efa omnipath slingshot iwarp", " ")
                              : Strings{fabric_kind};
    for (const std::string& kind : kinds) {
        const auto figures = load_link_figures(records, kind);
        if (figures && take(networks.rdma, figures->between_nodes, kind)) break;
    }
    return networks;
}

Demand demand_of(const Measures& step) {
    Demand demand;
    if (step.measured_ranks == 0 || step.ranks < 2 || step.ran_alone) return demand;
    add_point_to_point(demand, step);
    add_collectives(demand, step);
    return demand;
}

bool missed_fabric(const Measures& step, const Demand& demand) {
    const std::vector<NodeRecord>& nodes = step.record->nodes;
    if (step.nodes < 2 || std::none_of(nodes.begin(), nodes.end(), [](auto& node) { return node.expects_rdma; })) {
        return false;
    }
    const auto absent = [&](const Volume& sent) {
        if (sent.messages < threshold::telling_messages && sent.bytes < threshold::telling_bytes) return false;
        if (step.ports.rdma_bytes) {
            return *step.ports.rdma_bytes < threshold::missed_fabric * std::max(sent.bytes, sent.messages);
        }
        constexpr double largest_packet = 4096;
        const double packets = std::max(sent.messages, sent.bytes / largest_packet);
        return step.ports.rdma_packets && *step.ports.rdma_packets < threshold::missed_fabric * packets;
    };
    // A collective may be among the ranks of one node, so it counts only if the bytes turn up on another port.
    const bool seen_elsewhere = !step.ports.quiet && step.ports.ip_bytes.value_or(0) > demand.collectives.bytes / 2;
    return absent(step.other_node) || (seen_elsewhere && absent(demand.collectives));
}

const NetworkModel& network_used(const Measures& step, const Demand& demand, const Networks& networks) {
    if (step.nodes == 1) return networks.shared_memory;
    return step.first_node().expects_rdma && !missed_fabric(step, demand) ? networks.rdma : networks.ordinary;
}

}  // namespace hpcrun
