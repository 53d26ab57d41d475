#include "placement/criteria.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace hpcrun {
namespace {

struct CloudRule {
    std::string_view provider, key, label;
    Effect effect;
    std::string_view advice;
    std::string_view stands_in_for = {};  // it counts only where some node lacks this better key
};

constexpr std::string_view one_scale_set =
    "On Azure, InfiniBand joins only the VMs of one scale set with singlePlacementGroup=true, or of one availability "
    "set: keep each Slurm partition to one such set.";
constexpr std::string_view one_cluster_network =
    "On OCI, RDMA joins only the instances of one cluster network or compute cluster: keep each Slurm partition to "
    "one.";
constexpr std::string_view one_network_block =
    "On OCI, describe the network blocks in Slurm's topology.conf, or launch the instances into one block with a "
    "capacity topology.";
constexpr std::string_view one_gcp_zone =
    "On GCP, Cloud RDMA joins only the VMs of one zone and one Falcon VPC network: keep each nodeset to one zone.";
constexpr std::string_view compact_policy =
    "On GCP, create the VMs with one compact placement policy or workload policy.";
constexpr std::string_view one_aws_zone =
    "On AWS, EFA joins only the instances of one Availability Zone: give each queue a single subnet.";
constexpr std::string_view cluster_group = "On AWS, launch the instances into one cluster placement group.";
constexpr std::string_view one_switch =
    "Ask for nearer nodes with --switches, --constraint or --nodelist; --switches gives up after its waiting time.";

constexpr std::array cloud_rules = std::to_array<CloudRule>({
    {"azure", "subscription", "Azure subscription", Effect::split, one_scale_set},
    {"azure", "resource_group", "Azure resource group", Effect::split, one_scale_set},
    {"azure", "scale_set", "Azure scale set", Effect::split, one_scale_set},
    {"azure", "placement_group", "Azure placement group", Effect::split, one_scale_set},
    {"azure", "zone", "Azure zone", Effect::split, one_scale_set},
    {"oci", "zone", "OCI availability domain", Effect::split, one_cluster_network},
    {"oci", "pool", "OCI instance pool", Effect::split, one_cluster_network},
    {"oci", "island", "OCI HPC island", Effect::far, one_network_block},
    {"oci", "block", "OCI network block", Effect::far, one_network_block},
    {"oci", "host_block", "OCI network block id", Effect::far, one_network_block, "block"},
    {"oci", "sub_block", "OCI local block", Effect::detail},
    {"oci", "rack", "OCI rack", Effect::detail},
    {"gcp", "zone", "GCP zone", Effect::split, one_gcp_zone},
    {"gcp", "cluster", "GCP cluster", Effect::far, compact_policy},
    {"gcp", "host_cluster", "GCP cluster (physical_host)", Effect::far, compact_policy, "cluster"},
    {"gcp", "block", "GCP block", Effect::far, compact_policy},
    {"gcp", "host_block", "GCP block (physical_host)", Effect::far, compact_policy, "block"},
    {"gcp", "sub_block", "GCP sub-block", Effect::detail},
    {"aws", "zone", "AWS zone", Effect::split, one_aws_zone},
    {"aws", "placement_group", "AWS placement group", Effect::far, cluster_group},
    {"aws", "partition", "AWS group partition", Effect::far, cluster_group},
});

const Criterion* find(const std::vector<Criterion>& criteria, std::string_view key) {
    const auto found =
        std::find_if(criteria.begin(), criteria.end(), [&](const Criterion& entry) { return entry.key == key; });
    return found == criteria.end() ? nullptr : &*found;
}

template <typename Item, typename Read>
void add(std::vector<Criterion>& criteria, Criterion criterion, const std::vector<Item>& items, Read read) {
    criterion.values.reserve(items.size());
    for (const Item& item : items) criterion.values.push_back(read(item));
    if (criterion.known_anywhere()) criteria.push_back(std::move(criterion));
}

void add_fabric_criteria(std::vector<Criterion>& criteria, const std::vector<NodeFacts>& nodes) {
    const auto any = [&](auto holds) { return std::any_of(nodes.begin(), nodes.end(), holds); };
    const bool rdma = any(std::mem_fn(&NodeFacts::has_rdma));
    const std::string repair = any(std::mem_fn(&NodeFacts::rdma_down))
                                   ? "Have the ports that are down repaired, or leave their nodes out."
                                   : "Ask for nodes of one kind, with --constraint or --partition.";
    add(criteria, {"fabric", "fabric", Effect::split, repair}, nodes,
        [&](const NodeFacts& node) { return rdma && node.rdma_down ? "none (the port is down)" : node.kind; });
    add(criteria, {"roce", "RoCE version", Effect::split, "Enable RoCE v2 on every node's fabric port."}, nodes,
        std::mem_fn(&NodeFacts::roce_version));
    // Nodes that have a subnet in common will use it, whichever address each would choose alone.
    if (shared_subnets(nodes).empty()) {
        add(criteria,
            {"ip", "RoCE address family", Effect::split, "Give every node's fabric port an address of one IP family."},
            nodes, std::mem_fn(&NodeFacts::ip_family));
    }
    const bool azure = any([](const NodeFacts& node) { return node.cloud.provider == "azure"; });
    add(criteria,
        {"pkey", "InfiniBand pkey", Effect::split,
         std::string(azure ? one_scale_set : "Have the subnet manager put the nodes in one partition.")},
        nodes, std::mem_fn(&NodeFacts::partition_key));
}

std::string place_of(const NodeFacts& node, const CloudRule& rule) {
    const auto& place = node.cloud.place;
    const auto found = place.find(std::string(rule.key));
    if (node.cloud.provider != rule.provider || found == place.end()) return "";
    // These two only say which scale set of that name is meant.
    if ((rule.key == "subscription" || rule.key == "resource_group") && !place.contains("scale_set")) return "";
    return found->second;
}

void add_cloud_criteria(std::vector<Criterion>& criteria, const std::vector<NodeFacts>& nodes) {
    add(criteria, {"cloud", "cloud", Effect::split, "Keep each Slurm partition to one cloud."}, nodes,
        [](const NodeFacts& node) { return node.cloud.provider; });
    for (const CloudRule& rule : cloud_rules) {
        const std::string prefix = std::string(rule.provider) + ".";
        const Criterion* better = find(criteria, prefix + std::string(rule.stands_in_for));
        if (better != nullptr && better->known_everywhere()) continue;
        add(criteria, {prefix + std::string(rule.key), std::string(rule.label), rule.effect, std::string(rule.advice)},
            nodes, [&](const NodeFacts& node) { return place_of(node, rule); });
    }
}

void add_switch_criteria(std::vector<Criterion>& criteria, const SwitchMap& switches) {
    add(criteria,
        {"slurm.tree", "Slurm switch tree", Effect::split, "No switch joins these nodes: ask for nodes of one tree."},
        switches.places, std::mem_fn(&SwitchPlace::tree));
    add(criteria,
        {"slurm.group", switches.blocks ? "Slurm block" : "Slurm switch", Effect::far,
         std::string(switches.blocks ? "Ask for no more nodes than one block holds, or for one block's by name."
                                     : one_switch)},
        switches.places, std::mem_fn(&SwitchPlace::group));
    if (switches.blocks) return;
    add(criteria, {"slurm.leaf", "Slurm leaf switch", Effect::detail}, switches.places,
        [](const SwitchPlace& place) { return place.path.empty() ? "" : place.path.back(); });
}

}  // namespace

bool Criterion::differs() const {
    const auto first = std::find_if(values.begin(), values.end(), [](const auto& value) { return !value.empty(); });
    return std::any_of(first, values.end(), [&](const auto& value) { return !value.empty() && value != *first; });
}

bool Criterion::known_everywhere() const {
    return std::none_of(values.begin(), values.end(), [](const auto& value) { return value.empty(); });
}

bool Criterion::known_anywhere() const {
    return std::any_of(values.begin(), values.end(), [](const auto& value) { return !value.empty(); });
}

std::vector<Criterion> criteria_of(const std::vector<NodeFacts>& nodes, const SwitchMap& switches) {
    std::vector<Criterion> criteria;
    add_cloud_criteria(criteria, nodes);
    add_fabric_criteria(criteria, nodes);
    add_switch_criteria(criteria, switches);
    return criteria;
}

const Criterion* proof_of_sharing(const std::vector<Criterion>& criteria, const std::vector<NodeFacts>& nodes) {
    const auto shared = [&](std::string_view key) {
        const Criterion* criterion = find(criteria, key);
        return criterion != nullptr && criterion->known_everywhere() && !criterion->differs() ? criterion : nullptr;
    };
    const auto absent = [&](std::string_view key) { return find(criteria, key) == nullptr; };
    const auto first_shared = [&](std::initializer_list<std::string_view> keys) -> const Criterion* {
        const auto* const key = std::find_if(keys.begin(), keys.end(), shared);
        return key == keys.end() ? nullptr : shared(*key);
    };
    const auto all = [&](auto holds) { return std::all_of(nodes.begin(), nodes.end(), holds); };

    if (!all(std::mem_fn(&NodeFacts::answered)) || !(absent("fabric") || shared("fabric"))) return nullptr;
    // On a cloud, Slurm's topology may be older than the machines, so only the cloud's word proves anything.
    if (absent("cloud")) return shared("slurm.group");
    if (shared("azure.placement_group")) return shared("azure.placement_group");
    if (all([](const NodeFacts& node) { return node.cloud.place.contains("flexible_set"); })) {
        return shared("azure.scale_set");
    }
    if (shared("aws.zone")) return shared("aws.placement_group");
    if (const Criterion* block = first_shared({"gcp.block", "gcp.host_block"})) return block;
    // A compute cluster has no pool, and a tenancy without a capacity topology may show no blocks.
    if (!absent("oci.pool") && !shared("oci.pool")) return nullptr;
    if (const Criterion* block = first_shared({"oci.block", "oci.host_block", "oci.sub_block"})) return block;
    const bool no_blocks_offered = absent("oci.block") && absent("oci.host_block") &&
                                   all([](const NodeFacts& node) { return !node.cloud.incomplete; });
    return no_blocks_offered ? shared("oci.pool") : nullptr;
}

std::vector<const Criterion*> locating_criteria(const std::vector<Criterion>& criteria) {
    const bool on_cloud = find(criteria, "cloud") != nullptr;
    std::vector<const Criterion*> locating;
    for (const Criterion& criterion : criteria) {
        const bool applies = on_cloud ? criterion.is_cloud_place() : criterion.is_slurm_place();
        if (applies && criterion.effect != Effect::detail) locating.push_back(&criterion);
    }
    return locating;
}

}  // namespace hpcrun
