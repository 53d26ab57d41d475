// Picks the command, parses its options and turns failures into messages.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <iostream>

#include "cli/command.hpp"
#include "common/error.hpp"
#include "common/run_main.hpp"

namespace hpcrun {
namespace {

const Command& pick_command(Strings& words) {
    const auto named = [](const std::string& name) {
        return std::find_if(commands().begin(), commands().end(), [&](const Command& c) { return c.name == name; });
    };
    if (const auto found = words.empty() || words[0].empty() ? commands().end() : named(words[0]);
        found != commands().end()) {
        words.erase(words.begin());
        return *found;
    }
    if (named("") == commands().end()) throw UsageError("no such command");
    return *named("");
}

std::string command_list() {
    Strings lines;
    for (const Command& command : commands()) {
        if (command.name.empty() || command.summary.empty()) continue;
        lines.push_back("  " + command.name + std::string(10 - command.name.size(), ' ') + command.summary);
    }
    std::sort(lines.begin(), lines.end());
    return "Commands (each has its own --help):\n" + join(lines, "\n");
}

void add_setting(CLI::App& app, const SettingInfo& setting, Arguments& arguments) {
    const std::string name = "--" + std::string(setting.name);
    const std::string help(setting.help);
    const auto store = [&](const CLI::results_t& values) {
        arguments.assignments[setting.key] = checked_value(setting, values.back());
        return true;
    };
    CLI::Option* option = app.add_option(name, store, help)->take_last();
    if (setting.kind == ValueKind::toggle) option->expected(0)->type_name("[=on|off]");
    if (setting.kind == ValueKind::choice) option->type_name(std::string(setting.choices));
    if (setting.kind == ValueKind::path) option->type_name("PATH");
    if (setting.kind == ValueKind::mpi) option->type_name("FAMILY:VERSION");
}

void add_option(CLI::App& app, const Option& option, Arguments& arguments) {
    const std::string last_name = split(option.names, ",").back();
    const auto store = [&, key = last_name.substr(last_name.find_first_not_of('-'))](const CLI::results_t& values) {
        arguments.options[key] = values;
        return true;
    };
    CLI::Option* added = app.add_option(option.names, store, option.help)->type_name(option.placeholder);
    if (option.placeholder.empty()) added->expected(0);
    if (option.repeats) added->take_all();
    if (option.repeats && !option.names.starts_with('-')) added->expected(-1)->allow_extra_args();
    if (!option.repeats && option.names.starts_with('-')) added->take_last();
}

// Our options end at the first word that is neither an option nor an option's value. CLI11 cannot tell a
// misspelt option from the start of the program, so the line is cut here.
Strings cut_command_line(const CLI::App& app, Strings& words) {
    std::size_t end = 0;
    while (end < words.size() && words[end].starts_with('-') && words[end] != "--") {
        if (words[end] == "-np") words[end] = "-n";  // mpirun's spelling, which would be read as `-n p`
        const CLI::Option* option = app.get_option_no_throw(words[end++]);
        if (option == nullptr || end == words.size()) continue;
        if (option->get_expected_min() > 0) {
            ++end;
        } else if (words[end] == "on" || words[end] == "off") {
            words[end - 1] += "=" + words[end];
            words.erase(words.begin() + static_cast<long>(end));
        }
    }
    Strings rest(words.begin() + static_cast<long>(end), words.end());
    if (!rest.empty() && rest[0] == "--") rest.erase(rest.begin());
    words.resize(end);
    return rest;
}

void reject_extras(const CLI::App& app) {
    Strings extras = app.remaining();
    std::erase(extras, "--");
    if (extras.empty()) return;
    Strings known;
    for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
    const std::string word = extras[0].substr(0, extras[0].find('='));
    throw UsageError(in_quotes(word) + " is not an option here." + did_you_mean(word, known) + " See `" +
                     app.get_name() + " --help`.");
}

int run(Strings words) {
    if (!words.empty() && words[0] == "help") {
        words.erase(words.begin());
        words.emplace_back("--help");
    }
    const Command& command = pick_command(words);
    Arguments arguments{.environment = current_environment()};
    CLI::App app(command.summary, std::string(trim("hpcrun " + command.name)));
    app.allow_extras();
    for (const Option& option : command.options) add_option(app, option, arguments);
    for (const Key key : command.settings) add_setting(app, setting_info(key), arguments);
    if (!command.formats.empty()) {
        arguments.format = command.formats[0];
        app.add_option("--format", arguments.format, "how to print the result")
            ->transform(CLI::IsMember(command.formats, CLI::ignore_case));
    }
    if (command.name.empty()) {
        app.set_version_flag("--version", "hpcrun " HPCRUN_VERSION);
        app.footer(command_list());
    }
    if (command.takes_command_line) arguments.rest = cut_command_line(app, words);
    try {
        std::reverse(words.begin(), words.end());
        app.parse(words);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        throw UsageError(std::string(error.what()) + ". See `" + app.get_name() + " --help`.");
    }
    reject_extras(app);
    const int status = command.run(arguments);
    if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        throw system_failure("cannot write the output");
    }
    return status;
}

}  // namespace
}  // namespace hpcrun

int main(int /*argc*/, char** argv) {
    return hpcrun::run_main(argv, hpcrun::run);
}
