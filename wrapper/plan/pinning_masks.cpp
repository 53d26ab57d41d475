#include "plan/pinning_masks.hpp"

#include <algorithm>
#include <tuple>

namespace hpcrun {
namespace {

int threads_of(const Core& core) {
    return static_cast<int>(core.cpus.size());
}

Units core_units(const std::vector<Core>& cores) {
    Units units;
    for (const Core& core : cores) units.push_back({&core});
    return units;
}

Units thread_units(const std::vector<Core>& cores) {
    Units units;
    for (const Core& core : cores) {
        for (int thread = 0; thread < threads_of(core); ++thread) units.push_back({&core, thread});
    }
    return units;
}

// Adds siblings to a seat of cores, evenly, until it has `width` CPUs or all that there are.
void add_siblings(Seat& seat, int width) {
    for (std::size_t next = 0; next < seat.size() && std::ssize(seat) < width; ++next) {
        const Unit unit = seat[next];
        if (unit.thread + 1 < threads_of(*unit.core)) seat.push_back({unit.core, unit.thread + 1});
    }
}

// Seats of as few cores as hold `width` CPUs, from the cores that have the most threads. None if that fails.
std::vector<Seat> deal_whole_cores(Units& pool, int ranks, int width, const Attraction& attraction) {
    const auto threads_in = [](const Unit& unit) { return threads_of(*unit.core); };
    for (int threads = threads_in(std::ranges::max(pool, {}, threads_in)); threads > 1; --threads) {
        Units wide, narrow;
        for (const Unit& unit : pool) (threads_in(unit) >= threads ? wide : narrow).push_back(unit);
        const int cores_each = (width + threads - 1) / threads;
        if (ranks * cores_each > std::ssize(wide)) continue;
        std::vector<Seat> seats = deal_seats(wide, ranks, cores_each, attraction);
        pool = std::move(wide);
        pool.insert(pool.end(), narrow.begin(), narrow.end());
        return seats;
    }
    return {};
}

// For cores of unlike sizes: each seat takes the next cores that fit it, and overshoots only to finish.
std::vector<Seat> pack_whole_cores(Units& pool, int ranks, int width) {
    std::vector<Seat> seats(ranks);
    for (Seat& seat : seats) {
        for (int missing = width; missing > 0; missing -= threads_of(*seat.back().core)) {
            if (pool.empty()) return {};
            const int home = (seat.empty() ? pool : seat).front().core->numa;
            const auto next = std::ranges::min_element(pool, {}, [&](const Unit& unit) {
                const int threads = threads_of(*unit.core);
                return std::tuple(std::max(0, threads - missing), unit.core->numa != home, -threads);
            });
            seat.push_back(*next);
            pool.erase(next);
        }
    }
    return seats;
}

// A core of its own is worth more to a thread than a sibling is, so spare cores go to the nearest seats.
void hand_out_spare_cores(const Units& spare, std::vector<Seat>& seats, int width) {
    for (const Unit& unit : spare) {
        const auto cost = [&](const Seat& seat) {
            const Core& home = *seat.front().core;
            return std::tuple(std::ssize(seat) >= width, home.socket != unit.core->socket, home.numa != unit.core->numa,
                              home.l3 != unit.core->l3, seat.size());
        };
        Seat& seat = *std::ranges::min_element(seats, {}, cost);
        if (std::ssize(seat) < width) seat.push_back(unit);
    }
}

// For more CPUs than there are cores: siblings stay within one rank wherever they can.
std::vector<Seat> deal_with_siblings(const std::vector<Core>& cores, int ranks, int width,
                                     const Attraction& attraction) {
    Units pool = core_units(cores);
    std::vector<Seat> seats = deal_whole_cores(pool, ranks, width, attraction);
    if (seats.empty() && ranks <= std::ssize(cores)) seats = pack_whole_cores(pool, ranks, width);
    if (seats.empty()) {
        pool = thread_units(cores);
        return deal_seats(pool, ranks, width, attraction);
    }
    hand_out_spare_cores(pool, seats, width);
    for (Seat& seat : seats) add_siblings(seat, width);
    return seats;
}

std::vector<Mask> to_masks(std::vector<Seat> seats) {
    for (Seat& seat : seats) std::sort(seat.begin(), seat.end());
    std::sort(seats.begin(), seats.end(), [](const Seat& one, const Seat& other) { return one[0] < other[0]; });
    std::vector<Mask> masks;
    for (const Seat& seat : seats) {
        Mask& mask = masks.emplace_back();
        const Core* previous = nullptr;
        for (const Unit& unit : seat) {
            if (std::exchange(previous, unit.core) != unit.core) mask.emplace_back(*unit.core).cpus.clear();
            mask.back().cpus.push_back(unit.core->cpus[unit.thread]);
        }
    }
    return masks;
}

}  // namespace

int count_cpus(const std::vector<Core>& cores) {
    int cpus = 0;
    for (const Core& core : cores) cpus += threads_of(core);
    return cpus;
}

std::vector<Mask> masks_of_width(const std::vector<Core>& cores, int ranks, int width, const Attraction& attraction) {
    if (ranks * width > std::ssize(cores)) return to_masks(deal_with_siblings(cores, ranks, width, attraction));
    Units pool = core_units(cores);
    return to_masks(deal_seats(pool, ranks, width, attraction));
}

std::vector<Mask> equal_shares(const std::vector<Core>& cores, int ranks, const Attraction& attraction) {
    if (ranks > std::ssize(cores)) return masks_of_width(cores, ranks, count_cpus(cores) / ranks, attraction);
    Units pool = core_units(cores);
    std::vector<Seat> seats = deal_seats(pool, ranks, static_cast<int>(cores.size()) / ranks, attraction);
    for (Seat& seat : seats) add_siblings(seat, cpu_id_limit);
    return to_masks(std::move(seats));
}

}  // namespace hpcrun
