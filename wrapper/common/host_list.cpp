#include "common/host_list.hpp"

#include <sys/utsname.h>

#include "common/error.hpp"

namespace hpcrun {
namespace {

constexpr std::size_t longest_name = 255;
constexpr std::size_t most_digits = 18;

[[noreturn]] void reject(std::string_view text) {
    throw UsageError(in_quotes(text) + " is not a list of at most " + std::to_string(host_count_limit) +
                     " hosts, such as n[1-4],login");
}

std::string padded(unsigned long number, std::size_t width) {
    const std::string digits = std::to_string(number);
    return std::string(width - std::min(width, digits.size()), '0') + digits;
}

// The numbers of "01-03,07", as they appear in names.
Strings expand_ranges(std::string_view ranges) {
    Strings numbers;
    for (const std::string& range : split(ranges, ",")) {
        const std::string first_text = range.substr(0, range.find('-'));
        const auto first = parse_number<unsigned long>(first_text);
        const auto last = first_text == range ? first : parse_number<unsigned long>(range.substr(range.find('-') + 1));
        if (!first || !last || *last < *first || first_text.size() > most_digits ||
            *last - *first >= host_count_limit - numbers.size()) {
            reject(ranges);
        }
        for (unsigned long step = 0; step <= *last - *first; ++step) {
            numbers.push_back(padded(*first + step, first_text.size()));
        }
    }
    if (numbers.empty()) reject(ranges);
    return numbers;
}

void expand_name(const std::string& done, std::string_view rest, Strings& hosts) {
    const std::size_t open = rest.find('[');
    if (done.size() + std::min(open, rest.size()) > longest_name || hosts.size() >= host_count_limit) reject(rest);
    if (open == std::string_view::npos) {
        if (rest.find(']') != std::string_view::npos) reject(rest);
        hosts.push_back(done + std::string(rest));
        return;
    }
    const std::size_t close = rest.find(']');
    if (close == std::string_view::npos || close < open) reject(rest);
    const std::string stem = done + std::string(rest.substr(0, open));
    for (const std::string& number : expand_ranges(rest.substr(open + 1, close - open - 1))) {
        expand_name(stem + number, rest.substr(close + 1), hosts);
    }
}

// The part before the trailing digits; the whole name if they are no usable number.
std::string stem_of(const std::string& host) {
    const std::size_t length = host.find_last_not_of("0123456789") + 1;
    return host.size() - length > most_digits ? host : host.substr(0, length);
}

}  // namespace

Strings expand_host_list(std::string_view text) {
    Strings hosts;
    bool in_brackets = false;
    std::size_t start = 0;
    for (std::size_t at = 0; at <= text.size(); ++at) {
        if (at < text.size()) {
            if (text[at] == '[' || text[at] == ']') in_brackets = text[at] == '[';
            if (in_brackets || (text[at] != ',' && text[at] != ' ' && text[at] != '\n')) continue;
        }
        if (const std::string_view name = trim(text.substr(start, at - start)); !name.empty()) {
            expand_name("", name, hosts);
        }
        start = at + 1;
    }
    return hosts;
}

std::string compress_host_list(const Strings& hosts) {
    Strings names;
    for (std::size_t at = 0; at < hosts.size();) {
        const std::size_t start = at;
        const std::string stem = stem_of(hosts[at]);
        Strings ranges;
        while (at < hosts.size() && hosts[at] != stem && stem_of(hosts[at]) == stem) {
            const std::string first = hosts[at].substr(stem.size());
            const unsigned long from = *parse_number<unsigned long>(first);
            unsigned long to = from;
            while (++at < hosts.size() && hosts[at] == stem + padded(to + 1, first.size())) ++to;
            ranges.push_back(to == from ? first : first + "-" + padded(to, first.size()));
        }
        if (at == start) ++at;
        names.push_back(at == start + 1 ? hosts[start] : stem + "[" + join(ranges, ",") + "]");
    }
    return join(names, ",");
}

std::string short_host_name() {
    utsname system{};
    uname(&system);
    const std::string name = system.nodename;
    return name.substr(0, name.find('.'));
}

}  // namespace hpcrun
