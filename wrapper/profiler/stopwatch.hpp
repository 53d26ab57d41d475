// A thread's time in MPI.
//
// Each call is timed, unless quick calls follow each other with no work between them. Then reading the clock would
// cost more than the calls, and it is read only around a window of them. A window that took about as long as expected
// was all MPI. One that took longer held the program's own work, and only the expected time counts.
//
// That is wrong when the window held a slow call, or work too brief to show. A call longer than the kernel's pulse is
// always noticed, and timed from the window's start. Briefer ones are sampled, by the pulse and by the calls between
// windows, and the time that each such find stands for is added to `doubt_`. While that is over its budget, a small
// fraction of the run, every call is timed.
#pragma once

#include "profiler/clock.hpp"
#include "profiler/word.hpp"

namespace hpcrun::profiler {

class Stopwatch {
  public:
    using CallEntry = counter_file::CallEntry;

    // Once, after the clock's calibration.
    static void set_limits();

    explicit Stopwatch(counter_file::ThreadEntry& thread);

    // True if the call needs no clock. It must be followed by after_skipped(), and otherwise by start() and stop().
    HPCRUN_INLINE bool skip(const CallEntry& call, std::uint64_t bytes) {
        if (skips_left_ == 0 || call.watched != 0 || bytes >= large_message || clock.pulse() != pulse_) return false;
        --skips_left_;
        return true;
    }
    HPCRUN_INLINE void after_skipped(CallEntry& call) {
        if (clock.pulse() != pulse_) [[unlikely]]
            stop_after_pulse(call);
    }

    void start();
    void stop(CallEntry& call, std::uint64_t bytes);
    // For MPI-IO, which is not communication.
    void stop_apart(CallEntry& call);

    // Accounts for the calls that were skipped since the last reading.
    void settle();

  private:
    static constexpr std::uint64_t large_message = 16 << 10;

    Ticks now() const;
    unsigned skipped() const { return window_ - skips_left_; }
    Ticks expected(unsigned calls) const { return dense_ticks_ * calls / (dense_calls_ + (dense_calls_ == 0)); }
    void stop_after_pulse(CallEntry& call);
    void close_window(Ticks end);
    void check_gap(Ticks gap);
    void end_streak();
    void open_window();
    void credit(Ticks ticks);
    void credit_across_slices(Ticks from, Ticks to);

    unsigned skips_left_ = 0;
    unsigned window_ = 0;      // how many calls it may hold
    std::uint64_t pulse_ = 0;  // when it opened
    counter_file::ThreadEntry& thread_;

    Ticks tolerance_ = 0;          // how much longer than expected the latest window could take unnoticed
    std::uint64_t streak_ = 0;     // calls since the program last did work of its own
    Ticks dense_ticks_ = 0;        // the recent quick calls of the streak: how long they took,
    unsigned dense_calls_ = 0;     // and how many they were
    unsigned represented_ = 0;     // the skipped calls for which the current call is a sample
    std::uint64_t unchecked_ = 0;  // calls skipped since a gap between two was last measured
    Ticks doubt_ = 0;
    Ticks spent_on_clock_ = 0;
    std::uint32_t random_ = 1;

    std::size_t slice_ = 0;
    Ticks slice_end_ = 0;
    std::uint64_t placed_synchronizations_ = 0;
};

}  // namespace hpcrun::profiler
