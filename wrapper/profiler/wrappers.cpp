// The wrappers, one for each row of the table under both its MPI_ and its PMPI_ name: Fortran bindings call only the
// latter. Each goes on to the next function of the same name, so another tool may stand before us or after us.
#include "profiler/wrappers.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <tuple>

#include "profiler/symbols.hpp"
#include "profiler/traffic.hpp"

namespace hpcrun::profiler {
namespace {

using counter_file::CallEntry;
using payload::Shape;

#define HPCRUN_ROW_NAME(name, ...) name,
enum Row { HPCRUN_MPI_CALLS(HPCRUN_ROW_NAME) };

enum Spelling { mpi, pmpi };

std::array<std::array<std::atomic<void*>, 2>, mpi_calls.size()> next_functions;
const void* bound_library = nullptr;

HPCRUN_INLINE int measure(std::size_t row, const CallInfo& call, const Word* arguments, Thread& thread,
                          CallEntry& counters, Word frame, auto proceed) {
    counter_file::ThreadEntry& entry = thread.entry;
    thread.frame = frame;
    if (call.payload.carries_data() || call.kind == CallKind::collective) thread.handles.refresh();
    const Transfer transfer = transfer_of(call, arguments, thread);
    const std::uint64_t bytes = call.mode == CallMode::persistent ? 0 : transfer.bytes;
    if (call.mode != CallMode::persistent) count_at_peer(transfer);
    counters.bytes += bytes;
    ++counters.sizes[std::min<std::size_t>(std::bit_width(bytes), counter_file::size_classes - 1)];
    entry.synchronizations += synchronizes(call, arguments, thread.handles);

    int result = 0;
    if (call.kind != CallKind::io && thread.stopwatch.skip(counters, bytes)) [[likely]] {
        entry.inside = row + 1;
        result = proceed();
        thread.stopwatch.after_skipped(counters);
    } else {
        thread.stopwatch.start();
        entry.inside = row + 1;
        result = proceed();
        call.kind == CallKind::io ? thread.stopwatch.stop_apart(counters) : thread.stopwatch.stop(counters, bytes);
    }
    entry.inside = 0;
    thread.frame = 0;

    if (call.payload.shape == Shape::test && result == 0) {
        entry.synchronizations += *as_pointer<int>(arguments[call.payload.buffer]) > 0;
    }
    if (call.mode == CallMode::persistent && result == 0) {
        Handles::note_request(abi.handle_in(arguments[call.arity - 1], 0), call.receives() ? Transfer{} : transfer);
    }
    return result;
}

[[gnu::cold]] void* find_next(std::size_t row, Spelling spelling, const void* caller) {
    std::array<char, 64> name;
    std::snprintf(name.data(), name.size(), "%s%s", spelling == pmpi ? "P" : "", mpi_calls[row].name.data());
    void* function = next_function(name.data(), bound_library ? bound_library : caller);
    next_functions[row][spelling] = function;
    return function;
}

// A function ignores arguments beyond its own, so one call with the most that any takes serves all.
using Arguments = std::array<Word, 13>;

// Serves any row, and all that is unusual: a function's or a thread's first call, a nested one, nothing to measure.
[[gnu::noinline]] int wrap_any(std::size_t row, Spelling spelling, const Arguments& words, Word frame,
                               const void* caller) {
    void* next = next_functions[row][spelling].load(std::memory_order_relaxed);
    if (!next) next = find_next(row, spelling, caller);
    if (!next) return no_such_function;
    const auto proceed = [&] { return std::apply([&](auto... word) { return call_function(next, word...); }, words); };

    // A frame that is no deeper than the one in MPI shows that an error handler threw or jumped out of that call.
    Thread* thread = attach_thread();
    const bool counts = thread && frame >= thread->frame;
    CallEntry* counters = !counts ? nullptr : thread->calls[row] ? thread->calls[row] : thread->add_call(row);
    const CallInfo& call = mpi_calls[row];
    const bool frees = call.payload.shape == Shape::frees_group;
    if (frees) Handles::forget(Handles::groups);
    return counters ? measure(row, call, words.data(), *thread, *counters, frame, proceed) : proceed();
}

// The functions that programs call in tight loops get code of their own, with their row folded in.
constexpr bool is_frequent(const CallInfo& call) {
    const bool simple = call.payload.shape < Shape::to_all && call.payload.shape != Shape::frees_group &&
                        call.payload.buffer == payload::absent;
    const bool rare_kind = call.kind == CallKind::io || call.kind == CallKind::communicator;
    return (simple || call.payload.shape == Shape::test) && !rare_kind && !call.large_count &&
           call.mode != CallMode::persistent;
}

template <Row row, Spelling spelling, typename... Words>
HPCRUN_INLINE int wrap(Words... words) {
    static constexpr CallInfo call = mpi_calls[row];
    const auto frame = reinterpret_cast<Word>(__builtin_dwarf_cfa());
    if constexpr (is_frequent(call)) {
        Thread* thread = this_thread;
        void* next = next_functions[row][spelling].load(std::memory_order_relaxed);
        if (thread && thread->frame == 0 && thread->calls[row] && next) [[likely]] {
            const std::array arguments{words...};
            return measure(
                row, call, arguments.data(), *thread, *thread->calls[row],
                frame, [=]() __attribute__((always_inline)) { return call_function(next, words...); });
        }
    }
    return wrap_any(row, spelling, {words...}, frame, __builtin_return_address(0));
}

}  // namespace

void bind_wrappers_to(const void* function) {
    bound_library = function;
    for (auto& spellings : next_functions) spellings[mpi] = spellings[pmpi] = nullptr;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HPCRUN_WORDS_1(type) type a
#define HPCRUN_WORDS_2(type) HPCRUN_WORDS_1(type), type b
#define HPCRUN_WORDS_3(type) HPCRUN_WORDS_2(type), type c
#define HPCRUN_WORDS_4(type) HPCRUN_WORDS_3(type), type d
#define HPCRUN_WORDS_5(type) HPCRUN_WORDS_4(type), type e
#define HPCRUN_WORDS_6(type) HPCRUN_WORDS_5(type), type f
#define HPCRUN_WORDS_7(type) HPCRUN_WORDS_6(type), type g
#define HPCRUN_WORDS_8(type) HPCRUN_WORDS_7(type), type h
#define HPCRUN_WORDS_9(type) HPCRUN_WORDS_8(type), type i
#define HPCRUN_WORDS_10(type) HPCRUN_WORDS_9(type), type j
#define HPCRUN_WORDS_11(type) HPCRUN_WORDS_10(type), type k
#define HPCRUN_WORDS_12(type) HPCRUN_WORDS_11(type), type l
#define HPCRUN_WORDS_13(type) HPCRUN_WORDS_12(type), type m
// NOLINTEND(bugprone-macro-parentheses)

#define HPCRUN_WRAPPERS(name, arity, ...)                       \
    HPCRUN_EXPORT int MPI_##name(HPCRUN_WORDS_##arity(Word)) {  \
        return wrap<name, mpi>(HPCRUN_WORDS_##arity());         \
    }                                                           \
    HPCRUN_EXPORT int PMPI_##name(HPCRUN_WORDS_##arity(Word)) { \
        return wrap<name, pmpi>(HPCRUN_WORDS_##arity());        \
    }

HPCRUN_MPI_CALLS(HPCRUN_WRAPPERS)

}  // namespace hpcrun::profiler
