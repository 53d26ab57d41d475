#include "placement/explanation.hpp"

#include <fmt/format.h>

#include "common/host_list.hpp"

namespace hpcrun {
namespace {

constexpr std::size_t most_listed = 12;

// The first few items in words, and a count of the rest.
template <typename Item, typename Describe>
Strings first_few(const std::vector<Item>& items, Describe describe) {
    Strings described;
    for (std::size_t index = 0; index < std::min(items.size(), most_listed); ++index) {
        described.push_back(describe(items[index]));
    }
    if (items.size() > most_listed) described.push_back(fmt::format("and {} more", items.size() - most_listed));
    return described;
}

std::string evidence_line(const Evidence& evidence) {
    if (evidence.values.size() == 1 && evidence.missing.empty()) return evidence.what + ": " + evidence.values[0].value;
    Strings parts = first_few(
        evidence.values, [](const HostsWith& entry) { return entry.value + " on " + compress_host_list(entry.hosts); });
    if (!evidence.missing.empty()) parts.push_back("not known on " + compress_host_list(evidence.missing));
    return evidence.what + ": " + join(parts, "; ");
}

Strings evidence_lines(const Placement& placement, bool only_decisive) {
    Strings lines;
    for (const Evidence& evidence : placement.evidence) {
        if (evidence.decisive || !only_decisive) lines.push_back(evidence_line(evidence));
    }
    return lines;
}

Strings host_lines(const std::vector<HostsWith>& entries, const std::string& prefix = "") {
    return first_few(
        entries, [&](const HostsWith& entry) { return prefix + compress_host_list(entry.hosts) + ": " + entry.value; });
}

void add_lines(std::string& text, const Strings& lines) {
    for (const std::string& line : lines) text += "  " + line + "\n";
}

void add_section(std::string& text, const std::string& title, const Strings& lines) {
    if (!lines.empty()) text += "\n" + title + "\n";
    add_lines(text, lines);
}

std::string headline(const Placement& placement) {
    return "placement is " + verdict_name(placement.verdict) + ": " + placement.reason + "\n";
}

Strings cures(const Placement& placement) {
    Strings lines = placement.advice;
    if (!placement.odd.empty()) {
        lines.push_back("To do without the odd nodes, submit with --exclude=" + compress_host_list(placement.odd));
    }
    if (placement.verdict == Verdict::split) lines.emplace_back("To run on these nodes, but slowly, set fabric=tcp.");
    return lines;
}

}  // namespace

std::string explain_in_full(const Placement& placement) {
    std::string text = headline(placement);
    Strings groups = first_few(placement.groups, [](const Strings& hosts) {
        return compress_host_list(hosts) + " (" + counted(std::ssize(hosts), "node") + ")";
    });
    if (!placement.unplaced.empty()) groups.push_back("not placed: " + compress_host_list(placement.unplaced));
    add_section(text, "Groups", groups);
    add_section(text, "Evidence", evidence_lines(placement, false));
    add_section(text, "Missing evidence", host_lines(placement.notes));
    add_section(text, "Slow links", host_lines(placement.slow_links));
    Strings problems = host_lines(placement.problems);
    if (!placement.silent.empty()) problems.push_back(compress_host_list(placement.silent) + ": no answer");
    add_section(text, "Readiness", problems.empty() ? Strings{"no problem found"} : problems);
    Strings advice = cures(placement);
    if (placement.order_helps) {
        advice.push_back("--order=switch would give neighbouring ranks the same switch: " +
                         compress_host_list(placement.switch_order));
    }
    add_section(text, "Advice", advice);
    return text;
}

std::string explain_in_brief(const Placement& placement) {
    if (placement.verdict < Verdict::far) return placement.reason;
    return placement.reason + " (" + join(evidence_lines(placement, true), ". ") + ")";
}

std::string explain_to_job(const Placement& placement, bool even_if_unknown) {
    const bool tell_unknown = even_if_unknown || !placement.silent.empty() || !placement.notes.empty();
    std::string text;
    if (placement.verdict >= Verdict::far || (placement.verdict == Verdict::unknown && tell_unknown)) {
        text = headline(placement);
        add_lines(text, evidence_lines(placement, true));
        add_lines(text, host_lines(placement.notes));
        if (placement.verdict == Verdict::split) add_lines(text, host_lines(placement.problems));
        if (placement.verdict >= Verdict::far) add_lines(text, cures(placement));
    }
    for (const std::string& line : host_lines(placement.slow_links, "slow link on ")) text += line + "\n";
    return text;
}

}  // namespace hpcrun
