// Counts multiplies and RAM accesses in each clock of each pipelined loop. C simulation only.
#pragma once

#include <algorithm>
#include <map>
#include <ostream>
#include <string>
#include <tuple>

namespace dmf {

class Tally {
  public:
    void clock(const char *name, bool is_first) {
        loop = &loops[name];
        loop->runs += is_first;
        loop->clocks++;
        now++;
        tail.runs += is_first;
        tail.clocks++;
    }

    // What follows this, to the end of the call, is the kernel's latency.
    void last_input() { tail = Loop(); }

    // In DSP48E2 slices, each of which takes a signed 27 x 18 product.
    void multiply(int a_width, int b_width) {
        const auto slices = [](int wide, int narrow) { return (wide + 24) / 26 * ((narrow + 15) / 17); };
        loop->multipliers.add(now, std::min(slices(a_width, b_width), slices(b_width, a_width)));
    }

    void read(const void *ram, int depth, int width) { rams[Ram(ram, depth, width)].reads.add(now, 1); }
    void write(const void *ram, int depth, int width) { rams[Ram(ram, depth, width)].writes.add(now, 1); }

    void write_json(std::ostream &out) const {
        const char *separator = "";
        out << "{\"loops\": {";
        for (const auto &entry : loops) {
            const Loop &counts = entry.second;
            out << separator << '"' << entry.first << "\": {\"runs\": " << counts.runs
                << ", \"clocks\": " << counts.clocks << ", \"multipliers\": " << counts.multipliers.most
                << '}';
            separator = ", ";
        }
        separator = "";
        out << "}, \"rams\": [";
        for (const auto &entry : rams) {
            out << separator << "{\"depth\": " << std::get<1>(entry.first)
                << ", \"width\": " << std::get<2>(entry.first) << ", \"reads\": " << entry.second.reads.most
                << ", \"writes\": " << entry.second.writes.most << '}';
            separator = ", ";
        }
        out << "], \"tail\": {\"runs\": " << tail.runs << ", \"clocks\": " << tail.clocks << "}}\n";
    }

  private:
    struct PerClock {
        long clock = -1;
        int count = 0, most = 0;

        void add(long now, int amount) {
            count = (now == clock ? count : 0) + amount;
            clock = now;
            most = std::max(most, count);
        }
    };
    struct Loop {
        long runs = 0, clocks = 0;
        PerClock multipliers;
    };
    struct Ports {
        PerClock reads, writes;
    };
    using Ram = std::tuple<const void *, int, int>;

    std::map<std::string, Loop> loops;
    std::map<Ram, Ports> rams;
    Loop tail;
    Loop *loop = nullptr;
    long now = 0;
};

inline Tally &tally() {
    static Tally counts;
    return counts;
}

} // namespace dmf
