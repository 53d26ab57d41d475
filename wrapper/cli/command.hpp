// A subcommand, described as data, so that only main.cpp needs the option parser. Each file in cli/ defines one.
#pragma once

#include <map>
#include <optional>

#include "config/settings.hpp"

namespace hpcrun {

struct Option {
    std::string names;        // "-n,--ntasks"; a name without dashes is positional
    std::string placeholder;  // "N"; empty for a flag
    std::string help;
    bool repeats = false;
};

struct Arguments {
    Environment environment;
    Assignments assignments;                 // the settings given as options
    std::map<std::string, Strings> options;  // by the last name, without dashes
    std::string format;
    Strings rest;  // from the first word that is no option, for a command that takes a command line

    // Reads the settings' files, and says any notice. Throws as load_settings does.
    Settings settings() const;

    bool has(const std::string& name) const { return options.contains(name); }
    Strings all(const std::string& name) const { return has(name) ? options.at(name) : Strings(); }
    std::string text(const std::string& name) const { return has(name) ? options.at(name).back() : ""; }
    // A whole number from 1 up. Throws UsageError.
    std::optional<int> count(const std::string& name) const;
};

struct Command {
    std::string name;     // empty for the launch itself
    std::string summary;  // empty hides the command from the help
    Strings formats;      // the choices of --format, the default first
    std::vector<Key> settings;
    std::vector<Option> options;
    bool takes_command_line = false;
    int (*run)(const Arguments&) = nullptr;  // returns the exit status; an exception's text is said, with status 125
};

std::vector<Command>& commands();

// `const Registration registration({...});` at the end of a command's file.
struct Registration {
    explicit Registration(Command command) { commands().push_back(std::move(command)); }
};

// -n, -N, --ntasks-per-node and -c, followed by `more`.
std::vector<Option> with_layout_options(std::vector<Option> more);

}  // namespace hpcrun
