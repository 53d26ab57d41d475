// Builds the records of a step that never ran: for sizes, fabrics and faults that a test machine lacks.
#pragma once

#include <bit>
#include <functional>

#include "record/model.hpp"

namespace hpcrun {

struct MadeUpStep {
    std::vector<NodeRecord> nodes;
    std::vector<std::pair<int, int>> places;  // each rank's node, and its index there
    double seconds;

    // A finished MPI step, pinned and on InfiniBand, that has made no call yet.
    MadeUpStep(int ranks, int node_count, double wall = 100, bool cyclic = false) : nodes(node_count), seconds(wall) {
        for (int index = 0; index < node_count; ++index) {
            nodes[index] = {.job = {.id = "1", .run = 1'700'000'000, .name = "made-up", .user = "alice"},
                            .step = "0",
                            .host = "n" + std::to_string(1000 + index),
                            .program = "solver",
                            .launcher = "srun",
                            .mpi = "Open MPI 4.1.4",
                            .step_ranks = ranks,
                            .step_nodes = node_count,
                            .started = 1'700'000'000,
                            .updated = 1'700'000'000 + wall,
                            .ended = true,
                            .fabric_kind = "infiniband",
                            .fabric = "infiniband mlx5_0:1",
                            .expects_rdma = node_count > 1,
                            .pinned = true,
                            .pinning = "a core for each rank"};
        }
        const int each = (ranks + node_count - 1) / node_count;
        for (int number = 0; number < ranks; ++number) {
            const int index = cyclic ? number % node_count : number / each;
            const int local = static_cast<int>(nodes[index].ranks.size());
            places.emplace_back(index, local);
            nodes[index].ranks.push_back({.rank = number,
                                          .host = nodes[index].host,
                                          .cpus = std::to_string(local),
                                          .socket = local * 2 / std::max(each, 2),
                                          .wall_seconds = wall,
                                          .mpi_seconds = 0,
                                          .world_size = ranks,
                                          .finalized = true});
        }
    }

    int size() const { return static_cast<int>(places.size()); }
    RankRecord& rank(int number) { return nodes[places[number].first].ranks[places[number].second]; }

    MadeUpStep& each_node(const std::function<void(NodeRecord&)>& change) {
        for (NodeRecord& node : nodes) change(node);
        return *this;
    }

    MadeUpStep& each_rank(const std::function<void(RankRecord&)>& change) {
        for (int number = 0; number < size(); ++number) change(rank(number));
        return *this;
    }

    // One rank makes `count` calls of `bytes` each, in `time` seconds; to `peer` if they send.
    MadeUpStep& call(int number, const std::string& name, std::uint64_t count, std::uint64_t bytes, double time,
                     int peer = -1) {
        CallTotals& totals = nodes[places[number].first].calls[name];
        totals.count += count;
        totals.seconds += time;
        totals.bytes += count * bytes;
        totals.sizes.resize(std::max<std::size_t>(totals.sizes.size(), std::bit_width(bytes) + 1));
        totals.sizes[std::bit_width(bytes)] += count;
        RankRecord& caller = rank(number);
        *caller.mpi_seconds += time;
        caller.by_kind[peer >= 0 || name == "MPI_Recv" ? CallKind::point_to_point : CallKind::collective] += time;
        caller.synchronizations += name == "MPI_Send" ? 0 : count;
        if (peer >= 0) caller.peers.push_back({peer, count, count * bytes});
        return *this;
    }

    MadeUpStep& collective(const std::string& name, std::uint64_t count, std::uint64_t bytes, double time) {
        return each_rank([&](RankRecord& one) { call(one.rank, name, count, bytes, time); });
    }

    // Each rank exchanges with the one `distance` further on.
    MadeUpStep& ring(std::uint64_t count, std::uint64_t bytes, double time, int distance = 1) {
        return each_rank([&](RankRecord& one) {
            call(one.rank, "MPI_Sendrecv", count, bytes, time, (one.rank + distance) % size());
        });
    }

    // What each node's RDMA port and Ethernet interface sent.
    MadeUpStep& ports(std::uint64_t rdma_bytes, std::uint64_t ip_bytes) {
        return each_node([&](NodeRecord& node) {
            node.ports = {{"mlx5_0:1", true, rdma_bytes, rdma_bytes, rdma_bytes / 1000, rdma_bytes / 1000},
                          {"eth0", false, ip_bytes, ip_bytes, ip_bytes / 1000, ip_bytes / 1000}};
        });
    }

    MadeUpStep& without_mpi() {
        each_rank([](RankRecord& one) {
            one = {.rank = one.rank, .host = one.host, .cpus = one.cpus, .unmeasured = "no MPI_Init"};
        });
        return each_node([](NodeRecord& node) { node.mpi.clear(); });
    }

    // Spreads the ranks' MPI time and their exchanges over the first `busy` of 64 slices.
    MadeUpStep& timeline(int busy = 64) {
        constexpr int slices = 64;
        return each_node([&](NodeRecord& node) {
            double mpi = 0, exchanges = 0;
            for (const RankRecord& one : node.ranks) {
                mpi += one.mpi_seconds.value_or(0);
                exchanges += static_cast<double>(one.synchronizations);
            }
            const auto spread = [](double total, int over) {
                std::vector<double> values(over, total / over);
                values.resize(slices);
                return values;
            };
            node.timeline = {seconds / slices, spread(mpi, slices),
                             spread(seconds * static_cast<double>(node.ranks.size()), slices), spread(exchanges, busy)};
        });
    }
};

}  // namespace hpcrun
