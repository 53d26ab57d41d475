#include "cli/command.hpp"

#include "common/error.hpp"
#include "config/load.hpp"

namespace hpcrun {

Settings Arguments::settings() const {
    Settings loaded = load_settings(environment, assignments);
    say(join(loaded.notices, "\n"));
    return loaded;
}

std::optional<int> Arguments::count(const std::string& name) const {
    constexpr int largest = 10'000'000;
    if (!has(name)) return std::nullopt;
    const auto number = parse_number<int>(text(name));
    if (number && *number >= 1 && *number <= largest) return number;
    throw UsageError("--" + name + " cannot be " + in_quotes(text(name)) + "; use a whole number from 1 to " +
                     std::to_string(largest));
}

std::vector<Command>& commands() {
    static std::vector<Command> registered;
    return registered;
}

std::vector<Option> with_layout_options(std::vector<Option> more) {
    more.insert(more.begin(), {{"-n,--ntasks", "N", "ranks in all; from the allocation when left out"},
                               {"-N,--nodes", "N", "nodes"},
                               {"--ntasks-per-node", "N|socket|numa|l3", "ranks on each node, or one for each domain"},
                               {"-c,--cpus-per-task", "N", "CPUs for each rank"}});
    return more;
}

}  // namespace hpcrun
