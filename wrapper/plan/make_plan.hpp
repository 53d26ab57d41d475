// From a node's facts, the settings and a request to a plan. Pure: whatever touches the machine is passed in.
#pragma once

#include <functional>

#include "plan/user_settings.hpp"

namespace hpcrun {

struct LibraryAnswer {
    enum { unknown, works, fails } result = unknown;
    std::string cause;  // of a failure
};

struct PlanInputs {
    const Request& request;
    const Settings& settings;
    const Topology& topology;
    const Network& network;
    const PortChoice& ports;
    const Cookbook& cookbook;
    const UserSettings& user;
    Situation situation;  // the cloud and the shape, so far

    // The path of a shared library; empty if there is none.
    std::function<std::string(const std::string& name)> find_library = [](const std::string&) { return ""; };
    std::function<bool()> ucx_can_filter_subnets = [] { return true; };
    // Whether the libraries can open the ports as a plan has them.
    std::function<LibraryAnswer(const Plan&)> verify = [](const Plan&) { return LibraryAnswer(); };
};

Plan make_plan(PlanInputs inputs);

}  // namespace hpcrun
