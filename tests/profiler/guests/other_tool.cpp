// Another profiling tool. Like Darshan, it also defines PMPI_Init_thread, and finds the real one with RTLD_NEXT.
#include <dlfcn.h>
#include <mpi.h>

#include <cstdio>

namespace {
int barriers = 0;
}

int PMPI_Init_thread(int* count, char*** arguments, int required, int* provided) {
    return reinterpret_cast<decltype(&PMPI_Init_thread)>(dlsym(RTLD_NEXT, __func__))(count, arguments, required,
                                                                                     provided);
}

int MPI_Init_thread(int* count, char*** arguments, int required, int* provided) {
    return PMPI_Init_thread(count, arguments, required, provided);
}

int MPI_Barrier(MPI_Comm communicator) {
    ++barriers;
    return PMPI_Barrier(communicator);
}

int MPI_Finalize() {
    std::printf("the other tool saw %d barriers\n", barriers);
    return PMPI_Finalize();
}
