#include "profiler/stopwatch.hpp"

#include <algorithm>
#include <bit>

namespace hpcrun::profiler {
namespace {

constexpr unsigned shortest_streak = 8;
constexpr unsigned most_skips = 512;
constexpr unsigned watched_calls = 16;  // after a function was slow

// As parts of the run so far.
constexpr Ticks clock_budget = 512;  // every call is timed while that costs less than 1/512
constexpr Ticks doubt_budget = 200;

struct Limits {
    Ticks overhead;   // what timing adds to a call outside its two readings
    Ticks no_work;    // calls this close together have only a loop's own steps between them
    Ticks slow_call;  // no longer worth skipping
    Ticks window;
    Ticks jitter;
    Ticks interrupt;  // the kernel's own work at a pulse
    Ticks short_run;  // the budget of doubt starts from that of a run this long
} limits;

}  // namespace

void Stopwatch::set_limits() {
    limits = {.overhead = 2 * clock.reading_cost,
              .no_work = 2 * clock.reading_cost + clock.ticks_in(40e-9) + 1,
              .slow_call = clock.ticks_in(2e-6),
              .window = clock.ticks_in(8e-6),
              .jitter = clock.ticks_in(300e-9),
              .interrupt = clock.ticks_in(30e-6),
              .short_run = clock.ticks_in(2)};
}

Stopwatch::Stopwatch(counter_file::ThreadEntry& thread) : thread_(thread) {
    thread.since = clock.started;
    thread.slice_shift = std::bit_width(clock.ticks_in(0.5e-3));
}

// A thread that moves to another CPU may find its counter a few ticks behind.
Ticks Stopwatch::now() const {
    return std::max(clock.now(), thread_.since);
}

void Stopwatch::start() {
    const Ticks entered = now();
    represented_ = skips_left_ == 0 ? window_ : 0;
    if (skipped() > 0) return close_window(entered);
    window_ = skips_left_ = 0;
    const Ticks gap = entered - thread_.since;
    check_gap(gap);
    if (gap > limits.no_work) thread_.since = entered - limits.overhead;
}

void Stopwatch::stop(CallEntry& call, std::uint64_t bytes) {
    const Ticks took = now() - thread_.since;
    credit(took);
    call.timed_ticks += took;
    ++call.timed_calls;
    ++streak_;
    spent_on_clock_ += limits.overhead + 1;

    if (bytes < large_message) {
        if (call.watched == 0 && represented_ > 0 && took > tolerance_ + expected(1)) {
            doubt_ += std::min(took * represented_, clock.pulse_length);
        }
        if (took >= limits.slow_call) {
            call.watched = watched_calls;
        } else {
            const Ticks bare = took - std::min(took, limits.overhead) + 1;
            call.watched -= call.watched > 0;
            call.quick_ticks += bare;
            ++call.quick_calls;
            dense_ticks_ += bare;
            ++dense_calls_;
        }
    }
    if (streak_ >= shortest_streak) open_window();
}

void Stopwatch::stop_apart(CallEntry& call) {
    const Ticks took = now() - thread_.since;
    thread_.since += took;
    call.timed_ticks += took;
    ++call.timed_calls;
    end_streak();
}

void Stopwatch::settle() {
    if (skipped() > 0) close_window(now());
}

void Stopwatch::stop_after_pulse(CallEntry& call) {
    const Ticks took = now() - thread_.since;
    const Ticks others = std::min(took, expected(skipped()));
    const Ticks excess = took - others;
    unchecked_ += skipped();
    window_ = skips_left_ = 0;
    credit(took);
    if (excess < limits.interrupt) {
        thread_.skipped_ticks += took;
        return;
    }
    thread_.skipped_ticks += others;
    call.timed_ticks += excess;
    ++call.timed_calls;
    call.watched = watched_calls;
    // A call shorter than the pulse stands for others that met none. And the program may have worked, for less than a
    // pulse, before it made this one: on average for a quarter of one at most, or the pulse would have shown it.
    doubt_ += std::max(clock.pulse_length - std::min(clock.pulse_length, excess), clock.pulse_length / 4);
}

void Stopwatch::close_window(Ticks end) {
    const unsigned calls = skipped();
    const Ticks took = end - thread_.since, usual = expected(calls);
    const bool dense = took <= usual + usual / 2 + limits.jitter;
    window_ = skips_left_ = 0;
    unchecked_ += calls;
    thread_.skipped_ticks += dense ? took : usual;
    credit(dense ? took : usual);
    thread_.since = end;
    if (!dense) return end_streak();
    streak_ += calls;
    dense_ticks_ += took;
    dense_calls_ += calls;
}

void Stopwatch::check_gap(Ticks gap) {
    if (gap > limits.no_work) {
        if (streak_ >= shortest_streak && gap < tolerance_) doubt_ += gap * unchecked_;
        end_streak();
    }
    unchecked_ = 0;
}

void Stopwatch::end_streak() {
    streak_ = dense_ticks_ = dense_calls_ = 0;
}

void Stopwatch::open_window() {
    if (dense_calls_ > 2 * most_skips) {
        dense_ticks_ = expected(most_skips);
        dense_calls_ = most_skips;
    }
    const Ticks elapsed = thread_.since - clock.started;
    if (!clock.coarse_time || dense_calls_ < shortest_streak / 2 || spent_on_clock_ < elapsed / clock_budget ||
        doubt_ > std::max(elapsed, limits.short_run) / doubt_budget) {
        return;
    }
    // Random lengths keep the samples out of step with the program's loop. One in four is empty, to measure a gap.
    random_ = random_ * 1664525 + 1013904223;
    if (random_ >> 30 == 0) return;
    const auto longest = std::min<Ticks>({streak_, most_skips, limits.window * dense_calls_ / dense_ticks_});
    window_ = skips_left_ = longest * (random_ >> 16) >> 16;
    tolerance_ = expected(window_) / 2 + limits.jitter;
    pulse_ = clock.pulse();
}

// The next `ticks` after those accounted for were spent in MPI.
void Stopwatch::credit(Ticks ticks) {
    const Ticks from = thread_.since - clock.started;
    thread_.since += ticks;
    if (from + ticks > slice_end_) [[unlikely]]
        return credit_across_slices(from, from + ticks);
    thread_.slice_ticks[slice_] += ticks;
}

void Stopwatch::credit_across_slices(Ticks from, Ticks to) {
    thread_.slice_synchronizations[slice_] += thread_.synchronizations - placed_synchronizations_;
    placed_synchronizations_ = thread_.synchronizations;
    widen_slices(thread_, to);
    counter_file::for_each_slice(from, to, thread_.slice_shift,
                                 [&](Ticks slice, Ticks ticks) { thread_.slice_ticks[slice] += ticks; });
    slice_ = to >> thread_.slice_shift;
    slice_end_ = (slice_ + 1) << thread_.slice_shift;
}

}  // namespace hpcrun::profiler
