// The timing around a kernel's C++. The kernel runs at once when it has a call's input; its outputs wait
// here. The last leaves after the latency, and those before it are spread over the latency's second half.
// Input stops during a reset and for two clocks after, while the kernel recovers, and while an output
// is stalled: a sender that copes with this copes with any pipeline that Vitis schedules.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>

namespace {

constexpr long WAKING_CLOCKS = 2;

struct Output {
    long due;
    std::array<uint32_t, 8> limbs;
};

struct Binding {
    void (*reset)();
    int (*put)(const uint32_t *);
    void (*get)(uint32_t *);
    long latency, recovery, now, ready_at;
    std::deque<Output> outputs;
    bool was_valid;

    void take(const uint32_t *word) {
        const long count = put(word);
        if (count < 0) return;
        ready_at = now + recovery;
        for (long left = count - 1; left >= 0; left--) {
            outputs.push_back({now + latency - 1 - left * std::max(1L, latency / (2 * count)), {}});
            get(outputs.back().limbs.data());
        }
    }
};

} // namespace

// A library holds its kernel's state, so each kernel can have one instance in a simulation.
extern "C" void *dmf_binding_open(const char *path, int latency, int recovery) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        std::fprintf(stderr, "%s\n", dlerror());
        std::exit(1);
    }
    return new Binding{reinterpret_cast<void (*)()>(dlsym(library, "dmf_bridge_reset")),
                       reinterpret_cast<int (*)(const uint32_t *)>(dlsym(library, "dmf_bridge_put")),
                       reinterpret_cast<void (*)(uint32_t *)>(dlsym(library, "dmf_bridge_get")),
                       latency,
                       recovery,
                       0,
                       0,
                       {},
                       false};
}

extern "C" void dmf_binding_clock(void *handle, uint8_t reset, uint8_t taken, const uint32_t *in_word,
                                  uint8_t given, uint8_t *ready, uint8_t *valid, uint32_t *out_word) {
    Binding &binding = *static_cast<Binding *>(handle);
    binding.now++;
    if (reset) {
        binding.reset();
        binding.outputs.clear();
        binding.ready_at = binding.now + WAKING_CLOCKS;
    } else {
        if (given) binding.outputs.pop_front();
        if (taken) binding.take(in_word);
    }
    const bool is_blocked = binding.recovery < 0 ? !binding.outputs.empty() : binding.was_valid && !given;
    *ready = binding.now >= binding.ready_at && !is_blocked;
    *valid = binding.was_valid = !binding.outputs.empty() && binding.outputs.front().due <= binding.now;
    const Output shown = *valid ? binding.outputs.front() : Output{};
    std::copy(shown.limbs.begin(), shown.limbs.end(), out_word);
}
