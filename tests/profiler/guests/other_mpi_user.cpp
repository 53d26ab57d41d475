// A program for other_mpi.cpp. Built as a library too, for the loader to run privately.
#include <cstdio>

extern "C" {
int MPI_Init(int*, char***);
int MPI_Finalize();
int MPI_Sendrecv(long, int, long, int, int, long, int, long, int, int, long, long*);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    long sum = 0;
    const int result = MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1L << 40, &sum);
    std::printf("result %d, sum %ld\n", result, sum);
    return MPI_Finalize();
}
