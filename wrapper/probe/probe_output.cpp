#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/host_list.hpp"
#include "probe/probe_run.hpp"

namespace hpcrun {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t most_pairs_listed = 28;  // all pairs of 8 nodes

std::string latency_text(double seconds) {
    return fmt::format("{:.2f} us", seconds * 1e6);
}

std::string bandwidth_text(double bytes_per_second) {
    return fmt::format("{:.{}f} MB/s", bytes_per_second / 1e6, bytes_per_second < 1e8 ? 1 : 0);
}

std::string summary_row(const char* title, const Measurement& figures) {
    if (!figures.failure.empty()) return fmt::format("  {:<17}not measured: {}\n", title, figures.failure);
    return fmt::format("  {:<17}{:>11}{:>14}\n", title, latency_text(figures.latency_seconds),
                       bandwidth_text(figures.mean_bandwidth()));
}

std::string pair_row(const ProbeResult& result, const Pair& pair) {
    const Measurement& link = result.links.at(pair);
    const std::string names = result.nodes[pair.first].host + " - " + result.nodes[pair.second].host;
    if (!link.failure.empty()) return fmt::format("  {:<16} failed: {}\n", names, link.failure);
    return fmt::format("  {:<16} {:>11}{:>14} there{:>14} back\n", names, latency_text(link.latency_seconds),
                       bandwidth_text(link.outward), bandwidth_text(link.inward));
}

std::string node_fault(const ProbeResult& result, int node) {
    const Findings& findings = result.findings;
    const Measurement& best = findings.best[node];
    if (!best.failure.empty()) return "no link of it could be measured (" + best.failure + ")";
    return fmt::format("at best {} and {}, where its peers reach {} and {}", latency_text(best.latency_seconds),
                       bandwidth_text(best.bandwidth()), latency_text(findings.typical.latency_seconds),
                       bandwidth_text(findings.typical.bandwidth()));
}

std::string outliers_text(const ProbeResult& result) {
    std::string text;
    for (const int node : result.findings.bad_nodes) {
        text += "  " + result.nodes[node].host + ": " + node_fault(result, node) + "\n";
    }
    if (!result.silent.empty()) text += "  " + compress_host_list(result.silent) + ": no answer\n";
    if (!result.findings.bad_pairs.empty()) text += "  Both ends of these do well with others; suspect the path:\n";
    for (const Pair& pair : result.findings.bad_pairs) text += pair_row(result, pair);
    if (!text.empty()) return "\nOutliers\n" + text;
    return result.nodes.size() > 2 ? "\nNo outliers.\n" : "\nIt takes three nodes to tell an outlier.\n";
}

Json figures_json(const Measurement& figures) {
    if (!figures.failure.empty()) return nullptr;
    return {{"latency_seconds", figures.latency_seconds}, {"bytes_per_second", figures.mean_bandwidth()}};
}

Json pair_json(const ProbeResult& result, const Pair& pair) {
    const Measurement& link = result.links.at(pair);
    const auto figure = [&](double value) { return link.failure.empty() ? Json(value) : Json(); };
    return {{"hosts", Strings{result.nodes[pair.first].host, result.nodes[pair.second].host}},
            {"latency_seconds", figure(link.latency_seconds)},
            {"bytes_per_second_there", figure(link.outward)},
            {"bytes_per_second_back", figure(link.inward)},
            {"failure", link.failure.empty() ? Json() : Json(link.failure)}};
}

}  // namespace

std::string probe_text(const ProbeResult& result) {
    std::string text = fmt::format("{} on {}, through {}\n\n  {:<17}{:>11}{:>14}\n",
                                   counted(std::ssize(result.nodes), "node"), result.nodes[0].kind,
                                   result.nodes[0].library == "ucx" ? "UCX" : "libfabric", "", "latency", "bandwidth");
    text += summary_row("between nodes", result.between_nodes) + summary_row("within a socket", result.within_socket) +
            summary_row("between sockets", result.between_sockets);
    if (!result.links.empty() && result.links.size() <= most_pairs_listed) {
        text += "\nPairs\n";
        for (const auto& [pair, link] : result.links) text += pair_row(result, pair);
    }
    return text + outliers_text(result);
}

std::string probe_json(const ProbeResult& result) {
    Json hosts = Json::array(), pairs = Json::array(), outliers = Json::array(), slow_pairs = Json::array();
    for (const ProbeNode& node : result.nodes) hosts.push_back(node.host);
    for (const auto& [pair, link] : result.links) pairs.push_back(pair_json(result, pair));
    for (const int node : result.findings.bad_nodes) {
        outliers.push_back({{"host", result.nodes[node].host}, {"why", node_fault(result, node)}});
    }
    for (const Pair& pair : result.findings.bad_pairs) slow_pairs.push_back(pair_json(result, pair));
    const Json document{{"fabric", result.nodes[0].kind},
                        {"library", result.nodes[0].library},
                        {"hosts", hosts},
                        {"rounds", result.rounds},
                        {"between_nodes", figures_json(result.between_nodes)},
                        {"within_socket", figures_json(result.within_socket)},
                        {"between_sockets", figures_json(result.between_sockets)},
                        {"outliers", outliers},
                        {"slow_pairs", slow_pairs},
                        {"silent", result.silent},
                        {"pairs", pairs}};
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace hpcrun
