#include "record/timeline.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace hpcrun {
namespace {

constexpr std::array all_series{&Timeline::mpi_seconds, &Timeline::wall_seconds, &Timeline::synchronizations};

void join_pairs(std::vector<double>& slices) {
    for (std::size_t index = 0; index < slices.size(); index += 2) {
        slices[index / 2] = slices[index] + (index + 1 < slices.size() ? slices[index + 1] : 0);
    }
    slices.resize((slices.size() + 1) / 2);
}

}  // namespace

void add_timeline(Timeline& sum, const Timeline& part, double offset) {
    const std::size_t slices = part.wall_seconds.size();
    if (slices == 0 || part.slice_seconds <= 0) return;
    offset = std::max(offset, 0.0);
    if (sum.slice_seconds <= 0) sum.slice_seconds = part.slice_seconds;
    const double end = offset + slices * part.slice_seconds;
    while (sum.slice_seconds < part.slice_seconds || end > sum.slice_seconds * timeline_slice_limit) {
        sum.slice_seconds *= 2;
        for (const auto series : all_series) join_pairs(sum.*series);
    }
    const auto needed =
        std::max<std::size_t>({1, sum.wall_seconds.size(), std::size_t(std::ceil(end / sum.slice_seconds))});
    for (const auto series : all_series) (sum.*series).resize(needed);

    // No slice of `part` is longer than those of `sum`, so each falls into two at most.
    for (std::size_t index = 0; index < slices; ++index) {
        const double start = offset + index * part.slice_seconds;
        const auto first = std::min(static_cast<std::size_t>(start / sum.slice_seconds), needed - 1);
        const double early = std::clamp(((first + 1) * sum.slice_seconds - start) / part.slice_seconds, 0.0, 1.0);
        for (const auto series : all_series) {
            if (index >= (part.*series).size()) continue;
            (sum.*series)[first] += early * (part.*series)[index];
            (sum.*series)[std::min(first + 1, needed - 1)] += (1 - early) * (part.*series)[index];
        }
    }
}

}  // namespace hpcrun
