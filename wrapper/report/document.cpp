#include "report/document.hpp"

#include <algorithm>

#include "report/escape.hpp"

namespace hpcrun {
namespace {

constexpr std::size_t line_width = 100;

std::size_t width_of(std::string_view text) {
    return std::count_if(text.begin(), text.end(), [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
}

// `text` after `lead`, with further lines indented to match.
std::string wrapped(const std::string& lead, std::string_view text) {
    std::string lines = lead;
    const std::size_t margin = width_of(lead);
    std::size_t column = margin;
    for (const std::string& word : split(terminal_text(text), " ")) {
        if (column > margin) {
            const bool fits = column + 1 + width_of(word) <= line_width;
            lines += fits ? " " : "\n" + std::string(margin, ' ');
            column = fits ? column + 1 : margin;
        }
        lines += word;
        column += width_of(word);
    }
    return lines + "\n";
}

std::string render_facts(const std::vector<Fact>& facts) {
    std::size_t width = 0;
    for (const Fact& fact : facts) width = std::max(width, fact.label.size());
    std::string lines;
    for (const Fact& fact : facts) {
        lines += wrapped("  " + fact.label + ":" + std::string(width - fact.label.size() + 1, ' '), fact.text);
    }
    return lines;
}

}  // namespace

std::string render_text(const Table& table, std::string_view indent) {
    // One very long name must not push every row off the screen.
    constexpr std::size_t widest_column = 40;
    std::vector<Strings> rows = {table.headings};
    rows.insert(rows.end(), table.rows.begin(), table.rows.end());
    std::vector<std::size_t> widths(table.headings.size());
    for (Strings& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            row[column] = terminal_text(row[column]);
            widths[column] = std::max(widths[column], std::min(width_of(row[column]), widest_column));
        }
    }
    std::string lines;
    for (const Strings& row : rows) {
        lines += indent;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::size_t padding = widths[column] - std::min(widths[column], width_of(row[column]));
            const bool right = table.alignment[column] == 'r';
            lines.append(right ? padding : 0, ' ').append(row[column]).append(right ? 2 : padding + 2, ' ');
        }
        lines.erase(lines.find_last_not_of(' ') + 1) += '\n';
    }
    return lines;
}

std::string render_text(const Document& document) {
    Strings sections;
    for (const Section& section : document) {
        Strings blocks;
        if (!section.facts.empty()) blocks.push_back(render_facts(section.facts));
        for (const Table& table : section.tables) blocks.push_back(render_text(table, "  "));
        if (!section.notes.empty()) blocks.emplace_back();
        for (const std::string& note : section.notes) blocks.back() += wrapped("  ", note);
        sections.push_back(terminal_text(section.title) + "\n" + join(blocks, "\n"));
    }
    return join(sections, "\n");
}

}  // namespace hpcrun
