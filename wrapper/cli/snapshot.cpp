// hpcrun snapshot: saves this node for a bug report or a test.
#include "node/snapshot.hpp"

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "common/error.hpp"

namespace hpcrun {
namespace {

int run_snapshot(const Arguments& arguments) {
    if (!arguments.has("folder")) throw UsageError("name a folder for the snapshot: hpcrun snapshot DIR");
    const std::string folder = arguments.text("folder");
    save_snapshot(folder, arguments.settings());
    say("saved this node; see it with: hpcrun plan --snapshot " + printable(shell_quote(folder)));
    if (arguments.format == "json") {
        using nlohmann::json;
        const json document{{"snapshot", fs::absolute(folder).native()}};
        std::cout << document.dump(2, ' ', false, json::error_handler_t::replace) << '\n';
    }
    return 0;
}

const Registration registration({
    .name = "snapshot",
    .summary = "save this node's ports, CPUs and place for a bug report or a test",
    .formats = {"text", "json"},
    .settings = {Key::config},
    .options = {{"folder", "DIR", "a new or empty folder, best named after the node"}},
    .run = run_snapshot,
});

}  // namespace
}  // namespace hpcrun
