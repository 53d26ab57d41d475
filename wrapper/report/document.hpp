// Headings, facts and tables: what a command says, apart from how a terminal or a page shows it.
// All text is raw; whoever renders it escapes it.
#pragma once

#include "common/text.hpp"

namespace hpcrun {

struct Table {
    Strings headings;
    std::string alignment;  // 'l' or 'r' for each column
    std::vector<Strings> rows;
};

struct Fact {
    std::string label, text;
};

struct Section {
    std::string title;
    std::vector<Fact> facts;
    std::vector<Table> tables;
    Strings notes;
};

using Document = std::vector<Section>;

std::string render_text(const Table& table, std::string_view indent = "");
std::string render_text(const Document& document);

}  // namespace hpcrun
