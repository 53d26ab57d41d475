#include "plan/port_kind.hpp"

#include "plan/recipes.hpp"

namespace hpcrun {

std::string driver_of(const RdmaPort& port) {
    if (!port.driver.empty()) return port.driver;
    static const std::map<std::string, std::string> by_default_name{
        {"hfi1_[0-9]*", "hfi1"}, {"efa_[0-9]*", "efa"},   {"mana_[0-9]*", "mana"}, {"usnic_[0-9]*", "usnic"},
        {"mlx4_*", "mlx4_core"}, {"mlx5_*", "mlx5_core"}, {"qib[0-9]*", "ib_qib"}, {"rxe[0-9]*", "rxe"}};
    for (const auto& [pattern, driver] : by_default_name) {
        if (matches(pattern, port.device)) return driver;
    }
    return "";
}

std::string kind_of(const RdmaPort& port) {
    const std::string driver = driver_of(port);
    if (driver.starts_with("mana") || driver.starts_with("usnic") || port.node_type.starts_with("usNIC")) return "";
    if (driver == "efa") return "efa";
    if (driver == "hfi1") return "omnipath";
    if (driver == "cxi") return "slingshot";
    if (port.node_type == "RNIC") return "iwarp";
    if (driver == "idpf" || port.pci_id == "8086:1452" || port.pci_id == "8086:145c") return "cloud-rdma";
    if (port.link_layer == "Ethernet") return "roce";
    // Kernels from before RoCE have no link_layer file.
    return port.link_layer == "InfiniBand" || port.link_layer.empty() ? "infiniband" : "";
}

}  // namespace hpcrun
