// Writes records of any size for the benchmarks. Usage: make-records FOLDER JOBS NODES RANKS_A_NODE
#include <fmt/format.h>

#include <random>

#include "record/store.hpp"

using namespace hpcrun;

namespace {

std::mt19937_64 random_numbers(1);

double random_seconds(double most) {
    return std::uniform_real_distribution<double>(0, most)(random_numbers);
}

// A rank of a three-dimensional stencil, with its 26 neighbours.
RankRecord make_rank(int number, const std::string& host, int world_size) {
    RankRecord rank{.rank = number,
                    .host = host,
                    .cpus = std::to_string(number % 100),
                    .socket = number % 100 / 50,
                    .wall_seconds = 3600 + random_seconds(1),
                    .mpi_seconds = random_seconds(900),
                    .world_size = world_size,
                    .finalized = true,
                    .synchronizations = 1'000'000};
    for (const char* kind : {"point-to-point", "collective", "wait"}) rank.by_kind[kind] = *rank.mpi_seconds / 3;
    for (int step = 1; step <= std::min(26, world_size - 1); ++step) {
        rank.peers.push_back({(number + step * step) % world_size, 100'000, random_numbers() % 10'000'000'000});
    }
    return rank;
}

NodeRecord make_node(int job, int index, int nodes, int ranks) {
    NodeRecord node{.job = {.id = std::to_string(1000 + job), .run = 1'700'000'000 + job, .name = "stencil"},
                    .step = "0",
                    .host = fmt::format("n{:04}", index),
                    .program = "stencil",
                    .step_ranks = nodes * ranks,
                    .step_nodes = nodes,
                    .ended = true,
                    .fabric_kind = "tcp"};
    node.started = static_cast<double>(node.job.run) + random_seconds(1);
    node.updated = node.started + 3601;
    for (int rank = 0; rank < ranks; ++rank)
        node.ranks.push_back(make_rank(index * ranks + rank, node.host, nodes * ranks));
    for (const char* name : {"MPI_Isend", "MPI_Irecv", "MPI_Waitall", "MPI_Allreduce", "MPI_Bcast", "MPI_Barrier"}) {
        node.calls[name] = {20'000, random_seconds(100), 1 << 30, std::vector<std::uint64_t>(20, 1000)};
    }
    node.timeline.slice_seconds = 32;
    for (int slice = 0; slice < 113; ++slice) {
        node.timeline.wall_seconds.push_back(32 * ranks - random_seconds(1e-3));
        node.timeline.mpi_seconds.push_back(random_seconds(8 * ranks));
        node.timeline.synchronizations.push_back(random_seconds(1e4));
    }
    return node;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 5) return 2;
    const int jobs = std::stoi(argv[2]), nodes = std::stoi(argv[3]), ranks = std::stoi(argv[4]);
    for (int job = 0; job < jobs; ++job) {
        for (int node = 0; node < nodes; ++node) write_node_record(argv[1], make_node(job, node, nodes, ranks));
    }
} catch (const std::exception& error) {
    say(error.what());
    return 1;
}
