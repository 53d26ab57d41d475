#include "placement/node_facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace hpcrun {
namespace {

constexpr std::string_view line_marker = "hpcrun-fact\t";
constexpr std::string_view place_prefix = "place.";
constexpr std::size_t longest_value = 700;  // srun forwards output in pieces of 1024 bytes
constexpr int key_bits = 0x7fff, full_member = 0x8000;

constexpr std::array text_fields{
    std::pair{"kind", &NodeFacts::kind},          std::pair{"fabric", &NodeFacts::fabric},
    std::pair{"roce", &NodeFacts::roce_version},  std::pair{"ip", &NodeFacts::ip_family},
    std::pair{"pkey", &NodeFacts::partition_key}, std::pair{"slowest", &NodeFacts::slowest_port}};

// Limited members of the default partition cannot talk to each other, so a port with just one key beside that
// reaches only that key's partition. Azure gives each scale set such a key.
std::string only_partition(const std::vector<int>& table, bool on_azure) {
    std::vector<int> keys;
    std::copy_if(table.begin(), table.end(), std::back_inserter(keys), [&](int key) {
        return (key & key_bits) != 0 && key != key_bits && !(on_azure && key == (key_bits | full_member));
    });
    if (keys.size() != 1 || (keys[0] & key_bits) == key_bits) return "";
    return fmt::format("{:#06x}", keys[0] & key_bits);
}

void set_field(NodeFacts& node, std::string_view name, std::string_view value) {
    for (const auto& [known, member] : text_fields) {
        if (name == known) node.*member = value;
    }
    if (name.starts_with(place_prefix)) node.cloud.place[std::string(name.substr(place_prefix.size()))] = value;
    if (name == "subnet") node.subnets.emplace_back(value);
    if (name == "down") node.rdma_down = true;
    if (name == "ports") node.ports = parse_number<int>(value).value_or(0);
    if (name == "gigabits") node.slowest_gigabits = parse_number<double>(value).value_or(0);
    if (name == "provider") node.cloud.provider = value;
    if (name == "shape") node.cloud.shape = value;
    if (name == "incomplete") node.cloud.incomplete = true;
    if (name == "note") node.cloud.notes.emplace_back(value);
    if (name == "problem") node.problems.emplace_back(value);
    if (name == "end") node.answered = true;
}

// Removes and returns what `text` holds before `separator`.
std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view taken = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), taken.size() + 1));
    return taken;
}

}  // namespace

void add_fabric(NodeFacts& node, const Fabric& fabric) {
    node.kind = fabric.kind;
    node.rdma_down = fabric.rdma_down;
    node.subnets = fabric.subnets;
    node.ports = static_cast<int>(fabric.ports.size());
    if (!fabric.fault.empty()) {
        node.problems.push_back(fabric.fault);
    } else if (fabric.rdma_down) {
        node.problems.push_back("no RDMA port is usable: " + join(fabric.left_out, "; "));
    }
    for (const ChosenPort& port : fabric.ports) {
        if (port.gigabits <= 0 || (node.slowest_gigabits > 0 && port.gigabits >= node.slowest_gigabits)) continue;
        node.slowest_gigabits = port.gigabits;
        node.slowest_port = fmt::format("{}:{}", port.device, port.port);
    }
    if (fabric.ports.empty()) return;
    const ChosenPort& first = fabric.ports[0];
    if (first.roce_version != 0) node.roce_version = fmt::format("v{}", first.roce_version);
    if (!first.gid.empty() && first.roce_version == 2) {
        node.ip_family = first.gid.find('.') != std::string::npos ? "IPv4" : "IPv6";
    }
    if (fabric.kind != "infiniband") return;
    const auto key_of = [&](const ChosenPort& port) {
        return only_partition(port.pkeys, node.cloud.provider == "azure");
    };
    const auto like_first = [&](const ChosenPort& port) { return key_of(port) == key_of(first); };
    if (std::all_of(fabric.ports.begin(), fabric.ports.end(), like_first)) node.partition_key = key_of(first);
}

std::string shared_subnets(const std::vector<NodeFacts>& nodes) {
    std::vector<Strings> of_nodes;
    of_nodes.reserve(nodes.size());
    for (const NodeFacts& node : nodes) of_nodes.push_back(node.subnets);
    return find_shared_subnets(of_nodes);
}

std::string to_text(const NodeFacts& node) {
    std::string text;
    const auto add = [&](std::string_view name, const std::string& value) {
        if (value.empty()) return;
        std::string shown = printable(value);
        if (shown.size() > longest_value) shown.resize(longest_value);
        text += fmt::format("{}{}\t{}\t{}\n", line_marker, printable(node.host), name, shown);
    };
    for (const auto& [name, member] : text_fields) add(name, node.*member);
    for (const std::string& subnet : node.subnets) add("subnet", subnet);
    if (node.rdma_down) add("down", "yes");
    if (node.ports > 0) add("ports", std::to_string(node.ports));
    if (node.slowest_gigabits > 0) add("gigabits", fmt::format("{}", node.slowest_gigabits));
    add("provider", node.cloud.provider);
    add("shape", node.cloud.shape);
    for (const auto& [name, value] : node.cloud.place) add(std::string(place_prefix) + name, value);
    if (node.cloud.incomplete) add("incomplete", "yes");
    for (const std::string& note : node.cloud.notes) add("note", note);
    for (const std::string& problem : node.problems) add("problem", problem);
    if (node.answered) add("end", "yes");
    return text;
}

std::vector<NodeFacts> parse_node_facts(std::string_view text) {
    std::vector<NodeFacts> nodes;
    std::unordered_map<std::string_view, std::size_t> positions;
    while (!text.empty()) {
        std::string_view line = take_until(text, '\n');
        // A launcher may put a label in front.
        const std::size_t start = line.find(line_marker);
        if (start == std::string_view::npos) continue;
        line.remove_prefix(start + line_marker.size());
        const std::string_view host = take_until(line, '\t');
        const std::string_view name = take_until(line, '\t');
        const auto [position, is_new] = positions.try_emplace(host, nodes.size());
        if (is_new) nodes.push_back({.host = std::string(host)});
        if (NodeFacts& node = nodes[position->second]; !node.answered) set_field(node, name, trim(line));
    }
    std::erase_if(nodes, [](const NodeFacts& node) { return !node.answered; });
    return nodes;
}

std::vector<NodeFacts> facts_of(const Strings& hosts, std::vector<NodeFacts> answers) {
    std::unordered_map<std::string, NodeFacts*> by_host;
    for (NodeFacts& answer : answers) by_host.emplace(answer.host, &answer);
    std::vector<NodeFacts> nodes;
    nodes.reserve(hosts.size());
    for (const std::string& host : hosts) {
        const auto [found, is_silent] = by_host.try_emplace(host, nullptr);
        if (is_silent) nodes.push_back({.host = host});
        // A host that is listed twice counts once.
        if (found->second != nullptr) nodes.push_back(std::move(*std::exchange(found->second, nullptr)));
    }
    return nodes;
}

}  // namespace hpcrun
