// A library that is no MPI we know: serial stubs, or with -DPROFILING_INTERFACE a real one of another ABI.
// Its handles are small numbers, which would crash whoever took them for pointers.
extern "C" {

int MPI_Init(int* /*count*/, char*** /*arguments*/) {
    return 0;
}

int MPI_Finalize() {
    return 0;
}

// Takes more arguments than fit in registers, and answers with all of them.
int MPI_Sendrecv(long a, int b, long c, int d, int e, long f, int g, long h, int i, int j, long k, long* sum) {
    *sum = a + b + c + d + e + f + g + h + i + j + k;
    return 7;
}

#ifdef PROFILING_INTERFACE
int PMPI_Init(int* count, char*** arguments) __attribute__((alias("MPI_Init")));
#endif
}
