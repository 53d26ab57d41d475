// What a node's ports have carried so far. Two readings, subtracted, show where a step's traffic went.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/files.hpp"

namespace hpcrun {

struct PortCounters {
    std::string name;  // "mlx5_0:1" or "eth0"
    bool rdma = false;
    // Missing where the driver keeps no such counter.
    std::optional<std::uint64_t> sent_bytes, received_bytes, sent_packets, received_packets;
};

// Every active RDMA port, and every network interface that is up, but for loopback. Never throws.
std::vector<PortCounters> read_port_counters(const fs::path& root = "/");

// `now` less `before`, port by port; a counter that went backwards or is saturated is missing.
std::vector<PortCounters> counters_since(const std::vector<PortCounters>& before, const std::vector<PortCounters>& now);

}  // namespace hpcrun
