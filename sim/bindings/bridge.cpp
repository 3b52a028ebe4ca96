// Compiled with one kernel into a library, which gives that kernel a plain C interface for binding.cpp.
#include <cstdint>

#include "kernel.h"

static hls::stream<InWord> inputs;
static hls::stream<OutWord> outputs;

#pragma GCC visibility push(default)

extern "C" void dmf_bridge_reset() {
    while (!inputs.empty()) inputs.read();
    dmf::reset_kernel();
}

// Returns how many words the kernel gave, or -1 if it needs more input before it runs.
extern "C" int dmf_bridge_put(const uint32_t *limbs) {
    InWord word = 0;
    for (int limb = (InWord::width - 1) / 32; limb >= 0; limb--) word = (word << 32) | InWord(limbs[limb]);
    inputs.write(word);
    if (inputs.size() < WORDS_PER_CALL) return -1;
    DMF_KERNEL(inputs, outputs);
    return outputs.size();
}

extern "C" void dmf_bridge_get(uint32_t *limbs) {
    OutWord word = outputs.read();
    for (int limb = 0; 32 * limb < OutWord::width; limb++, word >>= 32) limbs[limb] = word.to_uint();
}

#pragma GCC visibility pop
