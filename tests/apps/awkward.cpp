// Things that programs do and a profiler must survive. Usage: awkward CASE. Each case starts with three barriers.
#include <dlfcn.h>
#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#pragma weak MPI_Allreduce_init
#if MPI_VERSION < 4
extern "C" int MPI_Allreduce_init();
#endif

namespace {

int rank;

void receive_forever() {
    int nothing = 0;
    MPI_Recv(&nothing, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Rank 1 waits for a message. Rank 0 returns, and comes to a bad end instead of sending it.
void wait_for_the_end() {
    if (rank == 1) receive_forever();
    usleep(400'000);
}

void hang() {
    std::fclose(std::fopen(("hanging." + std::to_string(rank)).c_str(), "w"));
    receive_forever();
}

void probe(int times) {
    for (int found = 0; times > 0; --times) MPI_Iprobe(MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

void forks() {
    for (int child = 0; child < 3; ++child) {
        if (fork() == 0) {
            MPI_Barrier(MPI_COMM_SELF);
            std::exit(0);
        }
        wait(nullptr);
    }
    if (std::system("true") != 0) std::exit(1);
}

// Four threads wait in MPI at once, and then 200 come and go. They poll: MPICH 4.0 hangs if they block on its own rank.
void threads() {
    std::vector<std::jthread> waiting(4);
    for (int tag = 0; tag < 4; ++tag) {
        waiting[tag] = std::jthread([tag] {
            int nothing = 0;
            MPI_Request request;
            MPI_Irecv(&nothing, 1, MPI_INT, rank, tag, MPI_COMM_WORLD, &request);
            for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            probe(10'000);
        });
    }
    usleep(300'000);
    for (int tag = 0; tag < 4; ++tag) MPI_Send(&tag, 1, MPI_INT, rank, tag, MPI_COMM_WORLD);
    waiting.clear();
    for (int thread = 0; thread < 200; ++thread) std::jthread(probe, 10);
}

std::jmp_buf before_error;

void on_error(MPI_Comm* /*communicator*/, int* /*code*/, ...) {
    std::longjmp(before_error, 1);
}

void jumps_out_of_mpi() {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    if (setjmp(before_error) == 0) MPI_Send(&rank, 1, MPI_INT, 77, 0, MPI_COMM_WORLD);
    for (int round = 0; round < 4; ++round) MPI_Barrier(MPI_COMM_SELF);
}

void probes_for_mpi_4() {
    std::printf("weak=%d dlsym=%d\n", &MPI_Allreduce_init != nullptr, dlsym(RTLD_DEFAULT, "MPI_Send_c") != nullptr);
}

void show_memory() {
    probe(100'000);
    std::fflush(stdout);
    if (std::system(("cat /proc/" + std::to_string(getpid()) + "/smaps").c_str()) != 0) std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
    const std::map<std::string, void (*)()> cases{{"plain", [] {}},
                                                  {"abort", [] { wait_for_the_end(), MPI_Abort(MPI_COMM_WORLD, 3); }},
                                                  {"crash", [] { wait_for_the_end(), std::raise(SIGSEGV); }},
                                                  {"kill", [] { wait_for_the_end(), std::raise(SIGKILL); }},
                                                  {"exit", [] { wait_for_the_end(), std::exit(3); }},
                                                  {"hang", hang},
                                                  {"fork", forks},
                                                  {"threads", threads},
                                                  {"jump", jumps_out_of_mpi},
                                                  {"mpi-4", probes_for_mpi_4},
                                                  {"memory", show_memory}};
    const auto chosen = cases.find(argc == 2 ? argv[1] : "");
    if (chosen == cases.end()) return 2;
    int provided = 0;
    MPI_Init_thread(&argc, &argv, chosen->first == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 3; ++round) MPI_Barrier(MPI_COMM_WORLD);
    chosen->second();
    MPI_Finalize();
    std::printf("rank %d done\n", rank);
}
