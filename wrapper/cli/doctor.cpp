// hpcrun doctor: is this installation sound?
#include <iostream>

#include "cli/command.hpp"
#include "doctor/diagnosis.hpp"

namespace hpcrun {
namespace {

int run_doctor(const Arguments& arguments) {
    const Environment& environment = arguments.environment;
    Settings settings;
    Diagnoses diagnoses{check_installation(environment), check_path(environment),
                        check_configuration(environment, arguments.assignments, settings), check_recipes(),
                        check_records(settings, environment)};
    for (const Diagnoses& more : {check_fabric(settings, environment), check_slurm(environment)}) {
        diagnoses.insert(diagnoses.end(), more.begin(), more.end());
    }
    std::cout << (arguments.format == "json" ? diagnoses_as_json(diagnoses) : diagnoses_as_text(diagnoses));
    return is_sound(diagnoses) ? 0 : 1;
}

const Registration registration({
    .name = "doctor",
    .summary = "check this installation, and give the fix for each fault",
    .formats = {"text", "json"},
    .settings = {Key::record_dir, Key::config},
    .run = run_doctor,
});

}  // namespace
}  // namespace hpcrun
