#include "doctor/plugstack.hpp"

#include <set>
#include <sstream>

#include "node/glob.hpp"

namespace hpcrun {
namespace {

void add_entries(const fs::path& file, std::set<fs::path>& seen, std::vector<PlugstackEntry>& entries) {
    std::error_code missing;
    if (!seen.insert(fs::canonical(file, missing)).second) return;
    std::istringstream text(try_read_file(file).value_or(""));
    int number = 0;
    for (std::string line; std::getline(text, line);) {
        ++number;
        // Not `split`, which would drop the carriage return that Slurm takes as part of a word.
        Strings words;
        for (std::size_t start = 0; (start = line.find_first_not_of(" \t", start)) < line.find('#');) {
            const std::size_t end = line.find_first_of(" \t#", start);
            words.push_back(line.substr(start, end - start));
            start = end;
        }
        if (words.size() < 2) continue;
        if (words[0] == "include") {
            for (const fs::path& included : files_matching(file.parent_path() / words[1]))
                add_entries(included, seen, entries);
        } else {
            entries.push_back(
                {file.native() + ":" + std::to_string(number), words[0], words[1], {words.begin() + 2, words.end()}});
        }
    }
}

}  // namespace

std::vector<PlugstackEntry> read_plugstack(const fs::path& file) {
    std::set<fs::path> seen;
    std::vector<PlugstackEntry> entries;
    add_entries(file, seen, entries);
    return entries;
}

}  // namespace hpcrun
