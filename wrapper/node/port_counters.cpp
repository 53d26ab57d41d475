#include "node/port_counters.hpp"

#include <algorithm>
#include <array>

#include "node/system_files.hpp"

namespace hpcrun {
namespace {

using Count = std::optional<std::uint64_t>;
constexpr std::array fields{&PortCounters::sent_bytes, &PortCounters::received_bytes, &PortCounters::sent_packets,
                            &PortCounters::received_packets};

struct CounterFiles {
    std::array<std::string_view, fields.size()> names;  // "a+b" is a sum
    unsigned bytes_per_unit = 1;
};

// Each driver keeps one of these sets.
constexpr std::array rdma_counters{
    CounterFiles{{"counters/port_xmit_data", "counters/port_rcv_data", "counters/port_xmit_packets",
                  "counters/port_rcv_packets"},
                 4},
    CounterFiles{{"hw_counters/tx_bytes", "hw_counters/rx_bytes", "hw_counters/tx_pkts", "hw_counters/rx_pkts"}},
    CounterFiles{
        {"hw_counters/sent_bytes", "hw_counters/rcvd_bytes", "hw_counters/sent_pkts", "hw_counters/rcvd_pkts"}},
    CounterFiles{{"hw_counters/ip4OutOctets+hw_counters/ip6OutOctets",
                  "hw_counters/ip4InOctets+hw_counters/ip6InOctets", "hw_counters/ip4OutPkts+hw_counters/ip6OutPkts",
                  "hw_counters/ip4InPkts+hw_counters/ip6InPkts"}},
};
constexpr CounterFiles interface_counters{
    {"statistics/tx_bytes", "statistics/rx_bytes", "statistics/tx_packets", "statistics/rx_packets"}};

// InfiniBand's counters stop at their largest value instead of wrapping.
Count read_sum(const SystemFiles& files, const std::string& folder, std::string_view names) {
    Count sum;
    for (const std::string& name : split(names, "+")) {
        const Count count = parse_number<std::uint64_t>(files.text(folder + "/" + name));
        if (count && (*count == UINT32_MAX || *count == UINT64_MAX)) {
            return std::nullopt;
        }
        if (count) sum = sum.value_or(0) + *count;
    }
    return sum;
}

bool fill(PortCounters& port, const SystemFiles& files, const std::string& folder, const CounterFiles& counters) {
    for (std::size_t field = 0; field < fields.size(); ++field) {
        Count& count = port.*fields[field];
        count = read_sum(files, folder, counters.names[field]);
        if (count && field < 2) *count *= counters.bytes_per_unit;
    }
    return std::ranges::any_of(fields, [&](auto field) { return (port.*field).has_value(); });
}

}  // namespace

std::vector<PortCounters> read_port_counters(const fs::path& root) {
    const SystemFiles files(root);
    std::vector<PortCounters> ports;
    for (const std::string& device : files.list("sys/class/infiniband")) {
        for (const std::string& number : files.list("sys/class/infiniband/" + device + "/ports")) {
            const std::string folder = "sys/class/infiniband/" + device + "/ports/" + number;
            if (!files.text(folder + "/state").ends_with("ACTIVE")) continue;
            PortCounters& port = ports.emplace_back(PortCounters{device + ":" + number, true});
            for (const CounterFiles& counters : rdma_counters) {
                if (fill(port, files, folder, counters)) break;
            }
        }
    }
    for (const std::string& name : files.list("sys/class/net")) {
        const std::string folder = "sys/class/net/" + name;
        const std::string state = files.text(folder + "/operstate");
        if (name == "lo" || (state != "up" && state != "unknown")) continue;
        fill(ports.emplace_back(PortCounters{name}), files, folder, interface_counters);
    }
    return ports;
}

std::vector<PortCounters> counters_since(const std::vector<PortCounters>& before,
                                         const std::vector<PortCounters>& now) {
    std::vector<PortCounters> changes;
    for (const PortCounters& port : now) {
        const auto earlier = std::ranges::find(before, port.name, &PortCounters::name);
        if (earlier == before.end()) continue;
        PortCounters& change = changes.emplace_back(PortCounters{port.name, port.rdma});
        for (const auto field : fields) {
            const Count &from = (*earlier).*field, &to = port.*field;
            if (from && to && *to >= *from) change.*field = *to - *from;
        }
    }
    return changes;
}

}  // namespace hpcrun
