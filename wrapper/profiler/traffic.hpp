// Works out from a call's arguments how much it moves, and to whom. It reads only those that MPI itself would.
#pragma once

#include "profiler/thread.hpp"

namespace hpcrun::profiler {

// For the collectives whose size depends on the communicator, or on arrays.
std::uint64_t collective_bytes(const CallInfo& call, const Word* arguments, Handles& handles);

// Counts each request's message at its peer, and returns their bytes.
std::uint64_t start_requests(Word requests, std::uint64_t count, Handles& handles);

HPCRUN_INLINE std::uint64_t count_in(const CallInfo& call, Word argument) {
    const bool wide = call.large_count || call.payload.partitions != payload::absent;
    const std::int64_t count = wide ? static_cast<std::int64_t>(argument) : static_cast<int>(argument);
    return count > 0 ? count : 0;
}

HPCRUN_INLINE std::uint64_t bytes_in(std::uint64_t count, Word type, Handles& handles) {
    return count > 0 ? count * handles.type_size(abi.handle(type)) : 0;
}

HPCRUN_INLINE void count_at_peer(const Transfer& transfer) {
    if (!transfer.peer) return;
    ++transfer.peer->messages;
    transfer.peer->bytes += transfer.bytes;
}

HPCRUN_INLINE Transfer transfer_of(const CallInfo& call, const Word* arguments, Thread& thread) {
    using payload::absent;
    using payload::Shape;
    const payload::Payload& at = call.payload;
    const int peer = at.peer == absent ? 0 : static_cast<int>(arguments[at.peer]);
    if ((at.shape == Shape::probe || at.shape == Shape::incoming) && peer == abi.any_source && at.peer != absent) {
        thread.entry.any_source = 1;
    }
    if (!at.carries_data()) return {};
    if (peer < 0 && peer == abi.no_process) return {};
    // On a communicator with two sides, the root's side passes a negative root and no data of its own.
    if (at.root != absent && static_cast<int>(arguments[at.root]) < 0) return {};

    Handles& handles = thread.handles;
    if (at.shape == Shape::started) {
        return {start_requests(arguments[at.buffer], at.count == absent ? 1 : count_in(call, arguments[at.count]),
                               handles)};
    }
    if (at.shape >= Shape::to_all || at.buffer != absent) return {collective_bytes(call, arguments, handles)};

    std::uint64_t count = at.count == absent ? 1 : count_in(call, arguments[at.count]);
    if (at.partitions != absent) count *= static_cast<unsigned>(arguments[at.partitions]);
    const std::uint64_t bytes = bytes_in(count, arguments[at.type], handles);
    if (at.group == absent || peer < 0) return {bytes};
    return {bytes, handles.peer(abi.handle(arguments[at.group]), at.shape == Shape::remote, peer)};
}

// Whether the call cannot return before another rank has done its part.
HPCRUN_INLINE bool synchronizes(const CallInfo& call, const Word* arguments, Handles& handles) {
    if (call.mode != CallMode::blocking || call.kind == CallKind::io) return false;
    if (call.kind != CallKind::collective) return true;
    const Communicator communicator = handles.communicator(abi.handle(arguments[call.arity - 1]));
    return communicator.size > 1 || communicator.reach > 1;
}

}  // namespace hpcrun::profiler
