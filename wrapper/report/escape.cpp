#include "report/escape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <locale>

#include "common/text.hpp"

namespace hpcrun {
namespace {

std::string with_replacements(std::string_view text, std::initializer_list<std::pair<char, const char*>> replacements) {
    std::string replaced;
    for (const char letter : terminal_text(text)) {
        const auto* found = std::find_if(replacements.begin(), replacements.end(),
                                         [&](const auto& replacement) { return replacement.first == letter; });
        if (found == replacements.end()) {
            replaced += letter;
        } else {
            replaced += found->second;
        }
    }
    return replaced;
}

}  // namespace

std::string terminal_text(std::string_view text) {
    if (std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte >= ' ' && byte <= '~'; })) {
        return std::string(text);
    }
    const auto& utf8 = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
    std::string valid;
    while (!text.empty()) {
        std::mbstate_t state{};
        const auto* first = reinterpret_cast<const char8_t*>(text.data());
        // The library lets through the halves of UTF-16 pairs, which other programs refuse.
        const bool surrogate = text.size() > 1 && first[0] == 0xed && first[1] >= 0xa0;
        const std::size_t length = surrogate ? 0 : utf8.length(state, first, first + text.size(), 1);
        valid += length > 0 ? text.substr(0, length) : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return printable(valid);
}

std::string html_text(std::string_view text) {
    return with_replacements(text, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}});
}

std::string csv_field(std::string_view text) {
    std::string field = with_replacements(text, {{'"', "\"\""}});
    // Where the separator is a semicolon, a spreadsheet starts a cell after one even inside our quotes.
    for (std::size_t cell = 0; cell < field.size();) {
        const std::size_t first = field.find_first_not_of(" \"", cell);
        if (first != field.npos && std::string_view("=+-@").find(field[first]) != field.npos)
            field.insert(cell, 1, '\'');
        cell = std::min(field.find(';', cell), field.size()) + 1;
    }
    return field.find_first_of(",;\"") == field.npos ? field : '"' + field + '"';
}

std::string prometheus_label(std::string_view text) {
    return '"' + with_replacements(text, {{'\\', "\\\\"}, {'"', "\\\""}}) + '"';
}

}  // namespace hpcrun
