#include "profiler/traffic.hpp"

namespace hpcrun::profiler {
namespace {

std::uint64_t count_at(const CallInfo& call, Word counts, int index) {
    return count_in(call, call.large_count ? as_pointer<Word>(counts)[index] : as_pointer<unsigned>(counts)[index]);
}

}  // namespace

std::uint64_t collective_bytes(const CallInfo& call, const Word* arguments, Handles& handles) {
    using payload::Shape;
    const payload::Payload& at = call.payload;
    const bool in_place = at.buffer != payload::absent && arguments[at.buffer] == abi.in_place;
    const Word count = arguments[in_place ? at.count_in_place : at.count];
    const Word type = arguments[in_place ? at.type_in_place : at.type];
    const bool own_entry = in_place && at.own_entry_in_place;
    if (at.shape == Shape::block && !own_entry) return bytes_in(count_in(call, count), type, handles);

    if (count == 0 || type == 0) return 0;
    const Communicator group = handles.communicator(abi.handle(arguments[at.group]));
    if (own_entry) return bytes_in(count_at(call, count, group.rank), type, handles);
    const int blocks = at.shape == Shape::to_all         ? group.reach
                       : at.shape == Shape::to_own_group ? group.size
                                                         : group.neighbours;
    if (!at.count_array) return bytes_in(blocks * count_in(call, count), type, handles);

    std::uint64_t sum = 0;
    for (int block = 0; block < blocks; ++block) {
        const std::uint64_t items = count_at(call, count, block);
        sum += at.type_array ? bytes_in(items, abi.handle_in(type, block), handles) : items;
    }
    return at.type_array ? sum : bytes_in(sum, type, handles);
}

std::uint64_t start_requests(Word requests, std::uint64_t count, Handles& handles) {
    std::uint64_t bytes = 0;
    for (std::uint64_t index = 0; requests != 0 && index < count; ++index) {
        const Transfer transfer = handles.request(abi.handle_in(requests, index));
        count_at_peer(transfer);
        bytes += transfer.bytes;
    }
    return bytes;
}

}  // namespace hpcrun::profiler
