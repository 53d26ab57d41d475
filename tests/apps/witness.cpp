// Each rank prints what it was given, as it stands after MPI_Init, and then does as the arguments say:
//   NAME          adds that variable to the line
//   --before-init as the first argument: prints the line and leaves, with no MPI call
//   --exit=N      rank 0 exits with N after MPI_Finalize
//   --sleep=N     sleeps N seconds before MPI_Finalize
//   --crash       the last rank dies of SIGSEGV
//   --spawn       spawns one more copy, which reports too
//   --exec        says whether a failed execve called into the dynamic loader
//   --sockets     inside MPI_Finalize, counts the sockets that have TCP_NODELAY
//   --stdin       rank 0 copies a line of its standard input
#include <dlfcn.h>
#include <mpi.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

namespace {

std::string own_cpus() {
    cpu_set_t mask;
    sched_getaffinity(0, sizeof mask, &mask);
    std::string cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &mask)) cpus += (cpus.empty() ? "" : ",") + std::to_string(cpu);
    }
    return cpus;
}

// Prints the line for this process, and returns the "--" arguments with their numbers.
std::map<std::string, int> report(const std::string& who, int argc, char** argv) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    std::string line = who + " host=" + host.data();
    std::map<std::string, int> asked;
    for (int index = 1; index < argc; ++index) {
        const std::string word = argv[index];
        const char* value = std::getenv(word.c_str());
        if (word.starts_with("--")) {
            asked[word.substr(0, word.find('='))] = std::atoi(word.substr(word.find('=') + 1).c_str());
        } else {
            line += " " + word + "=" + (value != nullptr ? value : "unset");
        }
    }
    rlimit memlock{};
    getrlimit(RLIMIT_MEMLOCK, &memlock);
    std::printf("%s cpus=%s memlock=%s\n", line.c_str(), own_cpus().c_str(),
                memlock.rlim_cur == memlock.rlim_max ? "hard" : "soft");
    std::fflush(stdout);
    return asked;
}

int count_prompt_sockets(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
    int count = 0;
    for (int descriptor = 0; descriptor < 256; ++descriptor) {
        int on = 0;
        socklen_t size = sizeof on;
        if (getsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, &size) == 0 && on != 0) ++count;
    }
    std::printf("prompt sockets: %d\n", count);
    return MPI_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc > 1 && std::string(argv[1]) == "--before-init") return report("early", argc, argv)["--exit"];
    MPI_Init(&argc, &argv);
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm family = MPI_COMM_NULL;
    MPI_Comm_get_parent(&family);
    const std::string kind = family == MPI_COMM_NULL ? "rank " : "child ";
    std::map<std::string, int> asked = report(kind + std::to_string(rank) + "/" + std::to_string(size), argc, argv);
    if (std::string line; asked.contains("--stdin") && rank == 0 && std::getline(std::cin, line)) {
        std::printf("read %s\n", line.c_str());
    }

    if (asked.contains("--exec") && dlsym(RTLD_DEFAULT, "no such symbol") == nullptr) {
        execve("/no/such/program", argv, environ);
        std::printf("execve %s the loader\n", dlerror() != nullptr ? "avoided" : "entered");
    }
    if (int key = 0; asked.contains("--sockets")) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_prompt_sockets, &key, nullptr);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    }
    if (asked.contains("--spawn")) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &family, MPI_ERRCODES_IGNORE);
    }
    if (family != MPI_COMM_NULL) {
        MPI_Barrier(family);
        MPI_Comm_disconnect(&family);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (asked.contains("--crash") && rank == size - 1) std::raise(SIGSEGV);
    sleep(asked["--sleep"]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return rank == 0 ? asked["--exit"] : 0;
}
