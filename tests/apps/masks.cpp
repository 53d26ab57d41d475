// Shows where ranks and their OpenMP threads may run, and does work whose speed depends on that.
//   masks [show]      a line a rank: local rank, host, then each thread's mask
//   masks work STEPS  steps of arithmetic, shared among all threads of all ranks; prints the median step's ms
#include <mpi.h>
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace {

std::string own_mask() {
    std::ifstream status("/proc/thread-self/status");
    std::string word;
    while (status >> word && word != "Cpus_allowed_list:") continue;
    status >> word;
    return word;
}

void show() {
    MPI_Comm node = MPI_COMM_NULL;
    int local_rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    std::string line = "rank " + std::to_string(local_rank) + " " + host.data();
    std::vector<std::string> threads(omp_get_max_threads());
#pragma omp parallel
    threads[omp_get_thread_num()] = own_mask();
    for (const std::string& mask : threads) line += " " + mask;
    // In one write, so that the ranks' lines do not mix.
    std::fputs((line + "\n").c_str(), stdout);
}

void work(long steps) {
    constexpr long step_size = 4'000'000;
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Barrier(MPI_COMM_WORLD);
    std::vector<double> times(steps);
    double sum = 0;
    for (double& time : times) {
        const double start = MPI_Wtime();
        double part = 0;
#pragma omp parallel for reduction(+ : part)
        for (long index = rank; index < step_size; index += ranks)
            part = part * 0.999 + 1.0 / static_cast<double>(index + 1);
        MPI_Allreduce(&part, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        time = MPI_Wtime() - start;
    }
    std::sort(times.begin(), times.end());
    if (rank == 0 && sum > 0) std::printf("%.4f\n", times[steps / 2] * 1e3);
}

}  // namespace

int main(int argc, char** argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    if (argc > 2 && std::string(argv[1]) == "work") {
        work(std::atol(argv[2]));
    } else {
        show();
    }
    return MPI_Finalize();
}
