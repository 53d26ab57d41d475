// A serial program that uses MPI if it finds one in its process.
#include <cstdio>

extern "C" __attribute__((weak)) int MPI_Init(int*, char***);

int main() {
    std::puts(&MPI_Init != nullptr ? "found MPI" : "serial");
}
