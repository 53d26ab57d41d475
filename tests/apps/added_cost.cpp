// The nanoseconds that a preloaded library adds to a call, on any number of ranks in a ring. Prints two figures:
// for calls after work that has pushed the library out of the nearest cache, and for calls back to back.
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

namespace {

struct Functions {
    decltype(&MPI_Iprobe) probe;
    decltype(&MPI_Irecv) receive;
    decltype(&MPI_Isend) send;
    decltype(&MPI_Waitall) wait;
    decltype(&MPI_Allreduce) reduce;
};

int rank, size;
std::vector<char> data(128 << 10);

// Straight into the library that defines a function which no tool wraps.
Functions unwrapped() {
    Dl_info place{};
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Initialized"), &place);
    void* library = dlopen(place.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    Functions found{};
    const auto find = [&]<typename Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(dlsym(library, name));
    };
    find(found.probe, "PMPI_Iprobe");
    find(found.receive, "PMPI_Irecv");
    find(found.send, "PMPI_Isend");
    find(found.wait, "PMPI_Waitall");
    find(found.reduce, "PMPI_Allreduce");
    return found;
}

constexpr int calls_a_step = 5;

void step(const Functions& mpi) {
    double mine = 1, theirs = 0, sum = 0;
    int found = 0;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    mpi.receive(&theirs, 1, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
    mpi.send(&mine, 1, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
    mpi.probe(MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    mpi.wait(2, requests, statuses);
    mpi.reduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

double nanoseconds_a_call(const Functions& mpi, int steps, bool work) {
    if (work) std::fill(data.begin(), data.end(), data.back() + 1);
    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < steps; ++round) step(mpi);
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
           (steps * calls_a_step);
}

// Wrapped and bare batches take turns, so that noise hits both alike.
double median_added(int pairs, int steps, bool work) {
    const Functions wrapped{MPI_Iprobe, MPI_Irecv, MPI_Isend, MPI_Waitall, MPI_Allreduce}, bare = unwrapped();
    std::vector<double> added(pairs);
    for (double& difference : added) {
        difference = nanoseconds_a_call(wrapped, steps, work);
        difference -= nanoseconds_a_call(bare, steps, work);
    }
    std::ranges::sort(added);
    return added[pairs / 2];
}

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const double back_to_back = median_added(201, 400, false), after_work = median_added(5001, 1, true);
    if (rank == 0) std::printf("cost %.1f %.1f\n", after_work, back_to_back);
    MPI_Finalize();
}
