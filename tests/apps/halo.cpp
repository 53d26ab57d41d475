// The demo: heat spreading through a plate, by Jacobi steps. Each rank holds a band of rows and swaps its edge rows
// with its neighbours every step. Usage: halo [WIDTH [STEPS]]
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0, ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int width = std::max(argc > 1 ? std::atoi(argv[1]) : 600, ranks + 2);
    const int steps = argc > 2 ? std::atoi(argv[2]) : 6000;
    const int rows = width / ranks + (rank < width % ranks ? 1 : 0);
    const int above = rank == 0 ? MPI_PROC_NULL : rank - 1;
    const int below = rank == ranks - 1 ? MPI_PROC_NULL : rank + 1;

    // Rows 0 and rows + 1 are the halo. The plate's top edge is held at 100 degrees, and the others at 20.
    std::vector<double> now(static_cast<std::size_t>(rows + 2) * width, 20.0);
    if (rank == 0) std::fill_n(now.begin(), width, 100.0);
    std::vector<double> next = now;
    const auto row = [&](std::vector<double>& plate, int index) {
        return &plate[static_cast<std::size_t>(index) * width];
    };

    double change = 0;
    for (int step = 1; step <= steps; ++step) {
        MPI_Sendrecv(row(now, 1), width, MPI_DOUBLE, above, 0, row(now, rows + 1), width, MPI_DOUBLE, below, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(row(now, rows), width, MPI_DOUBLE, below, 1, row(now, 0), width, MPI_DOUBLE, above, 1,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        double largest = 0;
        for (int y = 1; y <= rows; ++y) {
            const double *up = row(now, y - 1), *here = row(now, y), *down = row(now, y + 1);
            double* result = row(next, y);
            for (int x = 1; x < width - 1; ++x) {
                result[x] = (up[x] + down[x] + here[x - 1] + here[x + 1]) / 4;
                largest = std::max(largest, std::abs(result[x] - here[x]));
            }
        }
        now.swap(next);
        if (step % 10 == 0 || step == steps) MPI_Allreduce(&largest, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    if (rank == 0)
        std::printf("%d x %d plate, %d steps on %d ranks: last change %.9f\n", width, width, steps, ranks, change);
    MPI_Finalize();
}
