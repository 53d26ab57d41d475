// Small programs, one for each coupling class and finding: patterns NAME [STEPS].
// Rank 0 prints the seconds that the pattern took.
#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

int rank = 0, size = 0;
std::vector<char> outgoing, incoming;

// Long work sleeps, so that it takes as long on a busy machine as on an idle one.
void work(double seconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

void spin(double seconds) {
    for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {
    }
}

void make_room(std::size_t bytes) {
    outgoing.resize(bytes);
    incoming.resize(bytes);
}

void shift(int bytes) {
    make_room(bytes);
    MPI_Sendrecv(outgoing.data(), bytes, MPI_BYTE, (rank + 1) % size, 0, incoming.data(), bytes, MPI_BYTE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void sum(MPI_Comm group = MPI_COMM_WORLD) {
    double value = rank;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, group);
}

void gather() {
    std::vector<int> results(size);
    MPI_Gather(&rank, 1, MPI_INT, results.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
}

void shift_by_polling() {
    int sent = rank, received = 0;
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
    for (int done = 0; !done;) MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
}

// Eight messages of 1 KiB a step: the receives are started one by one, and the sends together.
void shift_persistently(int steps) {
    constexpr int messages = 8, bytes = 1024;
    make_room(std::size_t{messages} * bytes);
    std::vector<MPI_Request> receives(messages), sends(messages);
    for (int tag = 0, offset = 0; tag < messages; ++tag, offset += bytes) {
        MPI_Recv_init(&incoming[offset], bytes, MPI_BYTE, (rank + size - 1) % size, tag, MPI_COMM_WORLD,
                      &receives[tag]);
        MPI_Send_init(&outgoing[offset], bytes, MPI_BYTE, (rank + 1) % size, tag, MPI_COMM_WORLD, &sends[tag]);
    }
    for (int step = 0; step < steps; ++step) {
        for (MPI_Request& receive : receives) MPI_Start(&receive);
        MPI_Startall(messages, sends.data());
        for (auto* requests : {&receives, &sends}) MPI_Waitall(messages, requests->data(), MPI_STATUSES_IGNORE);
    }
}

void transpose(int bytes) {
    make_room(bytes);
    MPI_Alltoall(outgoing.data(), bytes / size, MPI_BYTE, incoming.data(), bytes / size, MPI_BYTE, MPI_COMM_WORLD);
}

// Rank 0 answers each request with a task, or with -1 when none is left. `idle` runs before it takes a request.
void farm(int tasks, const std::function<void()>& idle) {
    int task = 0;
    while (rank > 0) {
        MPI_Send(&task, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(&task, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (task < 0) return;
        work(0.04);
    }
    for (int next = 0; next < tasks + size - 1; ++next) {
        idle();
        MPI_Status status;
        MPI_Recv(&task, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        task = next < tasks ? next : -1;
        MPI_Send(&task, 1, MPI_INT, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
    }
}

void poll_for_request() {
    for (int found = 0; !found; work(1e-4)) MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

void repeat(int times, const std::function<void()>& step) {
    for (int done = 0; done < times; ++done) step();
}

// Reports ignore what takes only a moment, so patterns that run at the machine's speed go by the clock.
constexpr double noticeable_seconds = 0.3;

void write_file() {
    constexpr int bytes = 1 << 20;
    make_room(bytes);
    MPI_File file = MPI_FILE_NULL;
    MPI_File_open(MPI_COMM_WORLD, "patterns.out", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    for (const double end = MPI_Wtime() + noticeable_seconds; MPI_Wtime() < end;) {
        MPI_File_write_at(file, MPI_Offset{bytes} * rank, outgoing.data(), bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
}

struct Pattern {
    int steps;
    std::function<void(int)> run;
};

// A pattern that is one step over and over.
Pattern loop(int steps, const std::function<void()>& step) {
    return {steps, [step](int count) { repeat(count, step); }};
}

// The same, but unless STEPS is given it repeats its batch for a noticeable time.
Pattern lasting(int batch, const std::function<void()>& step) {
    return {0, [batch, step](int count) {
                if (count > 0) return repeat(count, step);
                const double end = MPI_Wtime() + noticeable_seconds;
                for (int more = 1; more; MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
                    repeat(batch, step);
                    more = MPI_Wtime() < end;
                }
            }};
}

// clang-format off
const std::map<std::string, Pattern> patterns = {
    {"sweep", loop(1, [] { MPI_Barrier(MPI_COMM_WORLD); work(0.3); MPI_Barrier(MPI_COMM_WORLD); })},
    {"private-sums", loop(30, [] { work(0.01); sum(MPI_COMM_SELF); })},
    {"gather", loop(1, [] { work(0.3); gather(); })},
    {"setup-then-gather", {40, [](int steps) {
        repeat(steps, [] { int setting = 0; MPI_Bcast(&setting, 1, MPI_INT, 0, MPI_COMM_WORLD); });
        work(0.4 + 0.3 * rank);
        gather();
    }}},
    {"manager", {18, [](int tasks) { farm(tasks, [] {}); }}},
    {"polling-manager", {25, [](int tasks) { farm(tasks, poll_for_request); }}},
    {"halo", loop(10, [] { work(0.1); shift(8192); sum(); })},
    {"polling-halo", loop(20, [] { work(0.02); shift_by_polling(); })},
    {"persistent-halo", {1000, shift_persistently}},
    {"chatty", lasting(300'000, [] { shift(8); })},
    {"bulky", lasting(5, [] { shift(16 << 20); })},
    {"imbalance", loop(10, [] { work(rank == 0 ? 0.09 : 0.015); sum(); })},
    {"in-turn", {20, [](int steps) {
        for (int step = 0; step < steps; ++step) { work(step % size == rank ? 0.025 : 0); sum(); }
    }}},
    {"transpose", loop(30, [] { work(0.015); transpose(16 << 20); })},
    {"writer", loop(1, write_file)},
    {"thirty-messages", loop(40, [] { spin(2e-3); repeat(30, [] { shift(8); }); })},
    {"solver", loop(4000, [] { spin(100e-6); repeat(8, [] { shift(64); }); sum(); sum(); })},
    {"stuck", loop(1, [] { std::puts("started"); std::fflush(stdout); work(rank == 0 ? 60 : 0); sum(); })},
    {"abort", loop(1, [] { if (rank == 0) { work(0.3); MPI_Abort(MPI_COMM_WORLD, 3); } sum(); })},
};
// clang-format on

}  // namespace

int main(int argc, char** argv) {
    const auto pattern = argc > 1 ? patterns.find(argv[1]) : patterns.end();
    if (pattern == patterns.end()) {
        std::fputs("usage: patterns NAME [STEPS]\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const double start = MPI_Wtime();
    pattern->second.run(argc > 2 ? std::atoi(argv[2]) : pattern->second.steps);
    if (rank == 0) std::printf("%.6f\n", MPI_Wtime() - start);
    MPI_Finalize();
}
