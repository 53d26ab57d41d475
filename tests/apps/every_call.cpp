// Makes calls of every kind on two ranks. Lists what the profiler should count, as NAME CALLS BYTES in expected.RANK.
#include <mpi.h>

#include <array>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace {

int rank, other;
MPI_Comm world;
std::vector<int> out(4096), in(4096);
std::map<std::string, std::pair<long, long>> expected;

void note(const char* name, long bytes) {
    ++expected[name].first;
    expected[name].second += bytes;
}

#define CALL(bytes, name, ...) (note("MPI_" #name, bytes), MPI_##name(__VA_ARGS__))

void wait_for(MPI_Request& request) {
    CALL(0, Wait, &request, MPI_STATUS_IGNORE);
}

void point_to_point() {
    MPI_Request request;
    CALL(40, Irecv, in.data(), 10, MPI_INT, MPI_ANY_SOURCE, 0, world, &request);
    CALL(40, Ssend, out.data(), 10, MPI_INT, other, 0, world);
    for (int done = 0; !done;) CALL(0, Test, &request, &done, MPI_STATUS_IGNORE);
    CALL(0, Send, out.data(), 10, MPI_INT, MPI_PROC_NULL, 0, world);
    CALL(12, Sendrecv, out.data(), 3, MPI_INT, other, 0, in.data(), 3, MPI_INT, other, 0, world, MPI_STATUS_IGNORE);

    MPI_Message message;
    CALL(8, Isend, out.data(), 1, MPI_DOUBLE, other, 0, world, &request);
    CALL(0, Mprobe, other, 0, world, &message, MPI_STATUS_IGNORE);
    CALL(8, Mrecv, in.data(), 1, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
    wait_for(request);
}

// MPI gives each new type, communicator and request the handle of the one just freed.
void reused_handles() {
    for (int round = 1; round <= 4; ++round) {
        MPI_Datatype type;
        MPI_Type_contiguous(round, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Comm group;
        const bool reversed = round % 2;
        CALL(0, Comm_split, world, 0, reversed ? other : rank, &group);
        const int peer = reversed ? rank : other;
        std::array<MPI_Request, 2> requests{};
        CALL(0, Recv_init, in.data(), 1, type, peer, 0, group, &requests[0]);
        CALL(0, Send_init, out.data(), 1, type, peer, 0, group, &requests[1]);
        for (int repeat = 0; repeat < 2; ++repeat) {
            CALL(4L * round, Startall, 2, requests.data());
            CALL(0, Waitall, 2, requests.data(), std::array<MPI_Status, 2>().data());
        }
        for (MPI_Request& request : requests) MPI_Request_free(&request);
        // Enough calls back to back for most to go untimed.
        for (int repeat = 0; repeat < 20'000; ++repeat) {
            const int count = 1 + repeat % 3;
            CALL(4L * round * count, Bcast, in.data(), count, type, 0, MPI_COMM_SELF);
        }
        MPI_Type_free(&type);
        CALL(0, Comm_free, &group);
    }
}

void collectives() {
    const std::array counts{2, 3}, offsets{0, 8};
    const std::array from_each{counts[rank], counts[rank]};
    const std::array types{MPI_INT, MPI_INT};
    const long mine = 4L * counts[rank];
    void* root_in_place = rank == 0 ? MPI_IN_PLACE : out.data();
    const auto unless_root = rank == 0 ? MPI_DATATYPE_NULL : MPI_INT, if_root = rank == 0 ? MPI_INT : MPI_DATATYPE_NULL;

    CALL(0, Barrier, world);
    CALL(20, Allreduce, MPI_IN_PLACE, in.data(), 5, MPI_INT, MPI_SUM, world);
    CALL(20, Reduce, out.data(), in.data(), 5, MPI_INT, MPI_SUM, 1, world);
    CALL(20, Scan, out.data(), in.data(), 5, MPI_INT, MPI_SUM, world);
    CALL(20, Reduce_scatter, out.data(), in.data(), counts.data(), MPI_INT, MPI_SUM, world);
    CALL(16, Reduce_scatter_block, out.data(), in.data(), 2, MPI_INT, MPI_SUM, world);
    CALL(8, Gather, root_in_place, 2, unless_root, in.data(), 2, if_root, 0, world);
    CALL(mine, Gatherv, root_in_place, counts[rank], unless_root, in.data(), counts.data(), offsets.data(), if_root, 0,
         world);
    CALL(8, Scatter, in.data(), 2, if_root, root_in_place, 2, unless_root, 0, world);
    CALL(mine, Scatterv, in.data(), counts.data(), offsets.data(), if_root, root_in_place, counts[rank], unless_root, 0,
         world);
    CALL(8, Allgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in.data(), 2, MPI_INT, world);
    CALL(mine, Allgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in.data(), counts.data(), offsets.data(), MPI_INT,
         world);
    CALL(16, Alltoall, out.data(), 2, MPI_INT, in.data(), 2, MPI_INT, world);
    CALL(20, Alltoallv, out.data(), counts.data(), offsets.data(), MPI_INT, in.data(), from_each.data(), offsets.data(),
         MPI_INT, world);
    const std::array places{0, 64};
    CALL(20, Alltoallw, out.data(), counts.data(), places.data(), types.data(), in.data(), from_each.data(),
         places.data(), types.data(), world);

    MPI_Request request;
    CALL(20, Iallreduce, out.data(), in.data(), 5, MPI_INT, MPI_SUM, world, &request);
    wait_for(request);
    CALL(16, Ialltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in.data(), 2, MPI_INT, world, &request);
    wait_for(request);
}

void topologies() {
    MPI_Comm ring, pair, sides;
    const int two = 2, periodic = 1;
    CALL(0, Cart_create, world, 1, &two, &periodic, 0, &ring);
    CALL(24, Neighbor_alltoall, out.data(), 3, MPI_INT, in.data(), 3, MPI_INT, ring);
    CALL(0, Dist_graph_create_adjacent, world, 1, &other, &two, 1, &other, &two, MPI_INFO_NULL, 0, &pair);
    CALL(12, Neighbor_allgather, out.data(), 3, MPI_INT, in.data(), 3, MPI_INT, pair);

    CALL(0, Intercomm_create, MPI_COMM_SELF, 0, world, other, 5, &sides);
    CALL(4, Sendrecv_replace, in.data(), 1, MPI_INT, 0, 0, 0, 0, sides, MPI_STATUS_IGNORE);
    CALL(rank == 0 ? 0 : 8, Gather, out.data(), 2, MPI_INT, in.data(), 2, MPI_INT, rank == 0 ? MPI_ROOT : 0, sides);
}

void one_sided() {
    MPI_Win window;
    int* memory = nullptr;
    CALL(0, Win_allocate, 1024, 4, MPI_INFO_NULL, world, &memory, &window);
    CALL(0, Win_fence, 0, window);
    CALL(64, Put, out.data(), 16, MPI_INT, other, 0, 16, MPI_INT, window);
    CALL(32, Get, in.data(), 8, MPI_INT, other, 32, 8, MPI_INT, window);
    CALL(0, Win_fence, MPI_MODE_NOSUCCEED, window);
    CALL(0, Win_lock, MPI_LOCK_SHARED, other, 0, window);
    CALL(4, Fetch_and_op, out.data(), in.data(), MPI_INT, other, 0, MPI_SUM, window);
    CALL(0, Win_unlock, other, window);
    CALL(0, Win_free, &window);
}

// MPI-IO makes MPI calls of its own, which must not count.
void files() {
    MPI_File file;
    CALL(0, File_open, world, "every_call.data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CALL(400, File_write_at_all, file, 400L * rank, out.data(), 100, MPI_INT, MPI_STATUS_IGNORE);
    CALL(40, File_read, file, in.data(), 10, MPI_INT, MPI_STATUS_IGNORE);
    CALL(0, File_close, &file);
}

void mpi_4() {
#if MPI_VERSION >= 4
    MPI_Request request;
    CALL(16, Irecv_c, in.data(), 4, MPI_INT, other, 0, world, &request);
    CALL(16, Send_c, out.data(), 4, MPI_INT, other, 0, world);
    wait_for(request);
    const std::array<MPI_Count, 2> counts{3, 3};
    const std::array<MPI_Aint, 2> offsets{0, 8};
    CALL(24, Alltoallv_c, out.data(), counts.data(), offsets.data(), MPI_INT, in.data(), counts.data(), offsets.data(),
         MPI_INT, world);
    CALL(0, Allreduce_init, out.data(), in.data(), 6, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &request);
    CALL(24, Start, &request);
    wait_for(request);
    MPI_Request_free(&request);
#endif
}

// A program that handles its own errors must get them, and no fatal one from a question of ours.
bool errors_return() {
    MPI_Comm own;
    CALL(0, Comm_dup, world, &own);
    MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
    return CALL(0, Rsend, out.data(), 1, MPI_DATATYPE_NULL, MPI_PROC_NULL - 5, 0, own) != MPI_SUCCESS &&
           CALL(4, Rsend, out.data(), 1, MPI_INT, 77, 0, own) != MPI_SUCCESS &&
           CALL(0, Rsend, out.data(), -1, MPI_INT, 77, 0, own) != MPI_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    other = 1 - rank;
    for (const auto part : {point_to_point, reused_handles, collectives, topologies, one_sided, files, mpi_4}) part();
    const bool sound = errors_return();
    MPI_Finalize();
    std::FILE* list = std::fopen(("expected." + std::to_string(rank)).c_str(), "w");
    for (const auto& [name, totals] : expected)
        std::fprintf(list, "%s %ld %ld\n", name.c_str(), totals.first, totals.second);
    return std::fclose(list) == 0 && sound ? 0 : 1;
}
