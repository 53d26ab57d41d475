#include "plan/pinning_seats.hpp"

#include <algorithm>
#include <tuple>

namespace hpcrun {
namespace {

enum class Level { numa, l3 };

// The free units of one NUMA domain, or of one L3 within a domain, the best first.
struct Group {
    Units units;
    int socket = 0;
    bool has_memory = true;
    int room = 0;     // the seats that fit in it
    int l3_room = 0;  // those that fit with none across two L3s
    int quota = 0;
};

int size_of(const Units& units) {
    return static_cast<int>(units.size());
}

void sort_best_first(Units& units) {
    std::ranges::sort(units, {}, [](const Unit& unit) { return std::pair(unit.tier(), unit.core); });
}

std::vector<Group> split_pool(const Units& pool, Level level, int width) {
    std::map<int, Units> parts;
    for (const Unit& unit : pool) parts[level == Level::numa ? unit.core->numa : unit.core->l3].push_back(unit);
    std::vector<Group> groups;
    for (auto& [id, units] : parts) {
        std::map<int, int> l3_sizes;
        for (const Unit& unit : units) ++l3_sizes[unit.core->l3];
        Group group{.socket = units[0].core->socket, .has_memory = units[0].core->has_memory};
        group.room = size_of(units) / width;
        for (const auto& [l3, size] : l3_sizes) group.l3_room += size / width;
        group.units = std::move(units);
        groups.push_back(std::move(group));
    }
    return groups;
}

int seats_within(const std::vector<Group>& groups, int Group::*room, int limit) {
    int seats = 0;
    for (const Group& group : groups) seats += std::min(group.*room, limit);
    return seats;
}

// Gives the groups as many of `count` seats as fit inside one, a seat at a time, each to the best group for it.
void set_quotas(std::vector<Group>& groups, int count, int width, const Attraction& attraction) {
    count = std::min(count, seats_within(groups, &Group::room, count));
    int fair_load = 0;
    while (seats_within(groups, &Group::room, fair_load) < count) ++fair_load;
    const bool l3s_suffice = seats_within(groups, &Group::l3_room, fair_load) >= count;

    std::map<int, int> socket_loads;
    for (int rank = 0; rank < count; ++rank) {
        const auto cost = [&](const Group& group) {
            const bool splits_l3 = group.quota >= group.l3_room;
            return std::tuple(group.units[(group.quota + 1) * width - 1].tier(),
                              attraction ? -attraction(rank, *group.units[0].core) : 0, group.quota >= fair_load,
                              l3s_suffice && splits_l3, group.quota, splits_l3, !group.has_memory,
                              socket_loads[group.socket], -size_of(group.units));
        };
        Group* best = nullptr;
        for (Group& group : groups) {
            if (group.quota < group.room && (best == nullptr || cost(group) < cost(*best))) best = &group;
        }
        ++best->quota;
        ++socket_loads[best->socket];
    }
}

Units take_front(Units& units, int count) {
    Units taken(units.begin(), units.begin() + count);
    units.erase(units.begin(), units.begin() + count);
    return taken;
}

// Within one L3, seats are runs of neighbours.
void cut_seats(Units& units, int count, int width, std::vector<Seat>& seats) {
    if (count == 0) return;
    Units taken = take_front(units, count * width);
    // Where slow cores are needed, each rank gets its part of them, so that none lags behind the rest.
    const bool mixes_kinds = taken.back().thread == 0 && taken.front().tier() != taken.back().tier();
    if (!mixes_kinds) std::sort(taken.begin(), taken.end());
    const std::size_t first = seats.size();
    seats.resize(first + count);
    for (int index = 0; index < size_of(taken); ++index) {
        seats[first + (mixes_kinds ? index % count : index / width)].push_back(taken[index]);
    }
}

// A seat that fits in no group is made of as few pieces as can be, from one socket if any has enough.
Seat join_pieces(std::vector<Group>& groups, int width, const std::function<int(const Core&)>& nearness) {
    struct Supply {
        int units = 0, nearness = 0;
    };
    std::map<int, Supply> sockets;
    for (const Group& group : groups) {
        if (group.units.empty()) continue;
        Supply& supply = sockets[group.socket];
        supply.units += size_of(group.units);
        supply.nearness = std::max(supply.nearness, nearness(*group.units[0].core));
    }
    const int home = std::ranges::max_element(sockets, {}, [&](const auto& entry) {
                         return std::tuple(entry.second.units >= width, entry.second.nearness, entry.second.units);
                     })->first;
    Seat seat;
    while (size_of(seat) < width) {
        Group& largest = *std::ranges::max_element(groups, {}, [&](const Group& group) {
            if (group.units.empty()) return std::tuple(false, 0, 0);
            return std::tuple(group.socket == home, nearness(*group.units[0].core), size_of(group.units));
        });
        const Units piece = take_front(largest.units, std::min(size_of(largest.units), width - size_of(seat)));
        seat.insert(seat.end(), piece.begin(), piece.end());
    }
    return seat;
}

void deal(Units& pool, Level level, int count, int width, const Attraction& attraction, std::vector<Seat>& seats) {
    std::vector<Group> groups = split_pool(pool, level, width);
    set_quotas(groups, count, width, attraction);
    int dealt = 0;
    for (Group& group : groups) {
        if (level == Level::numa) {
            deal(group.units, Level::l3, group.quota, width, {}, seats);
        } else {
            cut_seats(group.units, group.quota, width, seats);
        }
        dealt += group.quota;
    }
    for (; dealt < count; ++dealt) {
        const auto nearness = [&](const Core& core) { return attraction ? attraction(dealt, core) : 0; };
        seats.push_back(join_pieces(groups, width, nearness));
    }
    pool.clear();
    for (const Group& group : groups) pool.insert(pool.end(), group.units.begin(), group.units.end());
    sort_best_first(pool);
}

}  // namespace

std::vector<Seat> deal_seats(Units& pool, int count, int width, const Attraction& attraction) {
    sort_best_first(pool);
    // Tiers that the seats can do without take no part.
    const auto last_tier = pool[count * width - 1].tier();
    const auto spare = std::ranges::find_if(pool, [&](const Unit& unit) { return unit.tier() > last_tier; });
    Units needed = take_front(pool, static_cast<int>(spare - pool.begin()));
    std::vector<Seat> seats;
    deal(needed, Level::numa, count, width, attraction, seats);
    pool.insert(pool.begin(), needed.begin(), needed.end());
    return seats;
}

}  // namespace hpcrun
