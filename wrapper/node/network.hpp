// A node's RDMA ports, network interfaces and routes, as sysfs and procfs show them.
#pragma once

#include <vector>

#include "common/address.hpp"
#include "node/system_files.hpp"

namespace hpcrun {

struct Route {
    Subnet destination;
    std::optional<Address> gateway;
    unsigned metric = 0;
};

struct Interface {
    std::string name;
    std::string type;    // the kernel's DEVTYPE, such as "bridge" or "vlan"; else "loopback", "tunnel" or empty
    std::string driver;  // of the hardware behind it
    bool physical = false;
    bool up = true;
    bool enslaved = false;  // to a bond, a bridge or Azure's synthetic interface
    double gigabits = 0;    // 0 when not known
    Strings cards;          // the interfaces at the bottom of a bond or a VLAN; empty when not known
    std::vector<Route> routes;
    bool default_route = false;  // the one with the lowest metric

    bool is_overlay() const;
    bool is_on_hardware() const { return physical || type == "bond" || type == "vlan"; }
    // Whether it reaches a part of `subnet` without a gateway.
    bool is_on(const Subnet& subnet) const;
    // The narrowest of its routes that covers `address`, the default route aside.
    std::optional<Subnet> route_to(const Address& address) const;
};

struct Gid {
    int index = 0;
    Address address;
    int roce_version = 0;  // 0 when the kernel does not say
    std::string netdev;
};

struct RdmaPort {
    std::string device;
    int number = 1;
    std::string driver;  // from the driver link; "rxe" for Soft-RoCE, "cxi" for Slingshot; else empty
    std::string pci_id;  // "15b3:101b"
    std::string node_type, link_layer, state, physical_state;  // "CA", "Ethernet", "ACTIVE", "LinkUp"
    double gigabits = 0;
    int numa_node = -1;
    std::string netdev;
    bool has_gid_table = false;
    std::vector<Gid> gids;  // the slots in use
    std::vector<int> pkeys;
    std::string subnet_manager;  // its LID
    std::string device_file;     // through which libraries reach it, such as "dev/infiniband/uverbs0"; empty if none
    bool opens = false;          // whether this process may open that file

    std::string name() const { return device + ":" + std::to_string(number); }
};

struct Network {
    std::vector<RdmaPort> ports;
    std::vector<Interface> interfaces;
    bool has_routes = false;

    const Interface* interface(std::string_view name) const;
};

// A GID table has up to 1024 slots, a file each. `needed` stops once every address that could matter has been seen.
enum class GidSlots { needed, all };

Network read_network(const SystemFiles& files, GidSlots slots = GidSlots::needed);

// The parts of read_network.
std::vector<Interface> read_interfaces(const SystemFiles& files);
std::vector<RdmaPort> read_rdma_ports(const SystemFiles& files, const Network& network, GidSlots slots);

}  // namespace hpcrun
