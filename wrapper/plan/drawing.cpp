#include "plan/drawing.hpp"

#include <algorithm>

namespace hpcrun {
namespace {

struct Domain {
    std::vector<const Core*> cores;
    CpuSet cpus;
};

// What stands for each core: the rank on it, with a plus if there are more.
std::map<const Core*, std::string> label_cores(const Topology& topology, const Pinning& pinning) {
    std::map<int, int> rank_on;
    for (int rank = 0; pinning.pinned && rank < std::ssize(pinning.ranks); ++rank) {
        for (const int cpu : pinning.ranks[rank].cpus) rank_on[cpu] = rank;
    }
    std::map<const Core*, std::string> labels;
    for (const Core& core : topology.cores) {
        std::set<int> ranks;
        bool allowed = false;
        for (const int cpu : core.cpus) {
            allowed = allowed || pinning.allowed.contains(cpu);
            if (rank_on.contains(cpu)) ranks.insert(rank_on[cpu]);
        }
        std::string& label = labels[&core];
        label = !ranks.empty() ? std::to_string(*ranks.begin()) : allowed ? "." : "x";
        if (core.kind > 0) label += "e";
        if (ranks.size() > 1) label += "+";
    }
    return labels;
}

// Joins `words` into lines of at most `columns`, where the words allow it.
std::string wrap(const Strings& words, const std::string& indent, const std::string& next_indent, int columns) {
    std::string text, line;
    for (const std::string& word : words) {
        if (!line.empty() && std::ssize(line) + 1 + std::ssize(word) > columns) {
            text += std::exchange(line, "") + "\n";
        }
        line += (line.empty() ? (text.empty() ? indent : next_indent) : " ") + word;
    }
    return text + line + "\n";
}

std::string draw_cores(const Domain& domain, const std::map<const Core*, std::string>& labels, std::size_t cell_width,
                       bool has_l3, int columns) {
    const std::string indent(4, ' ');
    std::map<int, Strings> caches;
    for (const Core* core : domain.cores) {
        const std::string& label = labels.at(core);
        caches[core->l3].push_back(std::string(cell_width - label.size(), ' ') + label);
    }
    Strings words;
    for (auto& [l3, cells] : caches) {
        cells.front().insert(0, has_l3 ? "[" : " ");
        if (has_l3) cells.back() += "]";
        // An L3 is broken over lines only if it is wider than one.
        if (const std::string whole = join(cells, " "); std::ssize(indent) + std::ssize(whole) <= columns) {
            words.push_back(whole);
        } else {
            words.insert(words.end(), cells.begin(), cells.end());
        }
    }
    const bool breaks_cache = words.size() > caches.size();
    return wrap(words, indent, breaks_cache ? indent + " " : indent, columns);
}

// The kernel's number, as numactl shows it. A domain that the kernel does not show has none.
std::string domain_name(const Topology& topology, const Domain& domain) {
    for (const auto& [id, cpus] : topology.numa_cpus) {
        if (cpus == domain.cpus) return "NUMA " + std::to_string(id);
    }
    return "NUMA -";
}

// Takes the devices that are near nothing but `cpus` out of `devices`.
Strings take_devices(std::vector<std::pair<std::string, CpuSet>>& devices, const CpuSet& cpus, const CpuSet& node) {
    Strings names;
    std::erase_if(devices, [&](const auto& device) {
        const auto& [name, near] = device;
        const auto inside = [&](int cpu) { return cpus.contains(cpu); };
        const auto elsewhere = [&](int cpu) { return node.contains(cpu) && !inside(cpu); };
        if (std::ranges::none_of(near, inside) || std::ranges::any_of(near, elsewhere)) return false;
        names.push_back(" <" + printable(name) + ">");
        return true;
    });
    return names;
}

Strings legend(const Topology& topology, const std::map<const Core*, std::string>& labels) {
    Strings entries{"Each cell is a core and shows its rank;"};
    if (topology.has_l3) entries.emplace_back("[ ] one L3,");
    for (const auto& [mark, meaning] : {std::pair('.', "no rank pinned"), std::pair('x', "not allowed"),
                                        std::pair('+', "and the next ranks"), std::pair('e', "efficiency core")}) {
        const char sought = mark;
        if (std::ranges::any_of(labels,
                                [&](const auto& label) { return label.second.find(sought) != std::string::npos; })) {
            entries.push_back(std::string(1, mark) + " " + meaning + ",");
        }
    }
    entries.back().pop_back();
    return entries;
}

}  // namespace

std::string draw_node(const Topology& topology, const Pinning& pinning, const std::map<std::string, CpuSet>& nics,
                      int columns) {
    if (topology.cores.empty()) return "";
    std::map<int, std::map<int, Domain>> sockets;
    for (const Core& core : topology.cores) {
        Domain& domain = sockets[core.socket][core.numa];
        domain.cores.push_back(&core);
        domain.cpus.insert(core.cpus.begin(), core.cpus.end());
    }
    std::vector<std::pair<std::string, CpuSet>> devices(nics.begin(), nics.end());
    for (const Gpu& gpu : topology.gpus)
        devices.emplace_back(gpu.vendor + " GPU " + std::to_string(gpu.index), gpu.near);
    const auto labels = label_cores(topology, pinning);
    std::size_t cell_width = 0;
    for (const auto& [core, label] : labels) cell_width = std::max(cell_width, label.size());

    const CpuSet node = topology.all_cpus();
    const auto heading = [&](const std::string& title, const CpuSet& cpus, const std::string& indent) {
        Strings words = take_devices(devices, cpus, node);
        words.insert(words.begin(), title);
        return wrap(words, indent, indent + "   ", columns);
    };
    std::string picture;
    for (const auto& [socket, domains] : sockets) {
        std::string rows;
        CpuSet socket_cpus;
        for (const auto& [numa, domain] : domains) {
            socket_cpus.insert(domain.cpus.begin(), domain.cpus.end());
            // Nodes that number their CPUs across the sockets in turn have lists too long to show.
            const std::string list = format_cpu_list(domain.cpus);
            const std::string cpus =
                std::ssize(list) <= columns / 2 ? "CPUs " + list : counted(std::ssize(domain.cpus), "CPU");
            const char* memory = domain.cores[0]->has_memory ? "" : "  no memory";
            rows += heading(domain_name(topology, domain) + "  " + cpus + memory, domain.cpus, "  ");
            rows += draw_cores(domain, labels, cell_width, topology.has_l3, columns);
        }
        picture += heading("socket " + std::to_string(socket), socket_cpus, "") + rows;
    }
    Strings unplaced{"near no one socket:"};
    for (const auto& [name, near] : devices) unplaced.push_back("<" + printable(name) + ">");
    if (!devices.empty()) picture += wrap(unplaced, "", "  ", columns);
    return picture + wrap(legend(topology, labels), "", "", columns);
}

}  // namespace hpcrun
