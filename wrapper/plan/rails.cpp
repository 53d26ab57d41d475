#include "plan/rails.hpp"

#include <algorithm>

#include "plan/gid_choice.hpp"

namespace hpcrun {
namespace {

bool reaches(const Rail& from, const Rail& to, const Network& network) {
    if (from.gid != nullptr && to.gid != nullptr) {
        const Interface* interface = network.interface(from.netdev);
        const auto subnet = subnet_of_gid(*from.gid, network);
        return (subnet && subnet->contains(to.gid->address)) ||
               (interface != nullptr && interface->route_to(to.gid->address));
    }
    if (from.kind == "efa" || from.kind == "slingshot") return true;
    const RdmaPort &one = *from.port, &other = *to.port;
    if (one.link_layer != "InfiniBand" || one.gids.empty() || other.gids.empty()) return false;
    // Separate InfiniBand networks often keep the default prefix, but each has a subnet manager of its own.
    return subnet_of(one.gids[0].address, 64) == subnet_of(other.gids[0].address, 64) &&
           one.subnet_manager == other.subnet_manager;
}

bool overlap(const CpuSet& few, const CpuSet& many) {
    return std::ranges::any_of(few, [&](int cpu) { return many.contains(cpu); });
}

CpuSet whole_sockets(const CpuSet& cpus, const Topology& topology) {
    std::set<int> sockets;
    for (const Core& core : topology.cores) {
        if (cpus.contains(core.cpus.front())) sockets.insert(core.socket);
    }
    CpuSet all;
    for (const Core& core : topology.cores) {
        if (sockets.contains(core.socket)) all.insert(core.cpus.begin(), core.cpus.end());
    }
    return all;
}

const Gid* first_gid_in(const RdmaPort& port, const std::set<Subnet>& subnets) {
    RdmaPort filtered = port;
    std::erase_if(filtered.gids, [&](const Gid& gid) {
        return std::ranges::none_of(subnets, [&](const Subnet& subnet) { return subnet.contains(gid.address); });
    });
    const Gid* first = default_gid_of_ucx(filtered);
    return first == nullptr ? nullptr : &*std::ranges::find(port.gids, first->index, &Gid::index);
}

}  // namespace

bool reach_each_other(const Rails& rails, const Network& network) {
    return std::ranges::all_of(rails, [&](const Rail& from) {
        return std::ranges::all_of(rails, [&](const Rail& to) { return from == to || reaches(from, to, network); });
    });
}

Rails common_rails(Rails rails, bool routed) {
    // Device names may differ from node to node; the order of the subnets does not.
    if (!routed)
        std::ranges::stable_sort(rails, {}, [](const Rail& rail) { return rail.gid ? rail.gid->address : Address(); });
    rails.resize(std::min(rails.size(), most_rails));
    return rails;
}

CpuSet cpus_near(const RdmaPort& port, const Topology& topology) {
    if (const auto numa = topology.numa_cpus.find(port.numa_node); numa != topology.numa_cpus.end())
        return numa->second;
    const auto device = topology.devices.find(port.device);
    return device == topology.devices.end() ? CpuSet() : device->second;
}

std::vector<Rails> nearest_rails(const Rails& rails, const Topology& topology, const std::vector<RankPinning>& ranks) {
    std::vector<CpuSet> same_domain, same_socket;
    for (const Rail& rail : rails) {
        same_domain.push_back(cpus_near(*rail.port, topology));
        same_socket.push_back(whole_sockets(same_domain.back(), topology));
    }
    const auto rails_beside = [&](const CpuSet& cpus, const std::vector<CpuSet>& reach) {
        std::vector<std::size_t> found;
        for (std::size_t rail = 0; rail < rails.size(); ++rail) {
            if (reach.empty() || overlap(cpus, reach[rail])) found.push_back(rail);
        }
        return found;
    };
    std::map<std::vector<std::size_t>, std::vector<std::size_t>> ranks_by_rails;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        auto near = rails_beside(ranks[rank].cpus, same_domain);
        if (near.empty()) near = rails_beside(ranks[rank].cpus, same_socket);
        if (near.empty()) near = rails_beside(ranks[rank].cpus, {});
        ranks_by_rails[near].push_back(rank);
    }
    std::vector<Rails> nearest(ranks.size());
    for (const auto& [near, sharers] : ranks_by_rails) {
        // Neighbouring ranks get the same share, as they get neighbouring GPUs.
        const std::size_t shares = (near.size() + most_rails - 1) / most_rails;
        for (std::size_t sharer = 0; sharer < sharers.size(); ++sharer) {
            const std::size_t share = sharer * shares / sharers.size();
            for (std::size_t at = share * near.size() / shares; at < (share + 1) * near.size() / shares; ++at) {
                nearest[sharers[sharer]].push_back(rails[near[at]]);
            }
        }
    }
    return nearest;
}

std::optional<int> common_gid_index(const Rails& rails) {
    const auto agrees = [&](const Rail& rail) { return rail.gid != nullptr && rail.gid->index == rails[0].gid->index; };
    return !rails.empty() && std::ranges::all_of(rails, agrees) ? std::optional(rails[0].gid->index) : std::nullopt;
}

bool ucx_finds_gids_itself(const Rails& rails) {
    return std::ranges::all_of(
        rails, [](const Rail& rail) { return rail.gid == nullptr || rail.gid == default_gid_of_ucx(*rail.port); });
}

GidSetting settle_gids(const Rails& rails, const Network& network, const std::function<bool()>& can_filter_subnets) {
    GidSetting setting{rails, common_gid_index(rails)};
    if (setting.index || ucx_finds_gids_itself(rails)) return setting;
    std::erase_if(setting.rails, [](const Rail& rail) { return rail.gid == nullptr; });
    std::set<Subnet> subnets;
    for (const Rail& rail : setting.rails) {
        subnets.insert(subnet_of_gid(*rail.gid, network).value_or(subnet_of(rail.gid->address, 128)));
    }
    const auto is_found = [&](const Rail& rail) { return first_gid_in(*rail.port, subnets) == rail.gid; };
    if (std::ranges::all_of(setting.rails, is_found) && can_filter_subnets()) {
        for (const Subnet& subnet : subnets) setting.subnets.push_back(subnet.text());
        return setting;
    }
    setting.index = setting.rails[0].gid->index;
    std::erase_if(setting.rails, [&](const Rail& rail) { return rail.gid->index != setting.index; });
    return setting;
}

}  // namespace hpcrun
