// Clocks a Verilated module through rows of inputs, and records its outputs. module.py calls it.
#include <cstring>

#include "Vmodule.h"
#if VM_COVERAGE
#include "verilated_cov.h"
#endif

#define EXPORTED extern "C" __attribute__((visibility("default")))

struct Instance {
    VerilatedContext context;
    Vmodule *module;
};

// A port, with a row of `bytes` for each clock.
struct Column {
    char *port;
    size_t bytes;
    char *rows;
};

// Gives the word of `data.rows` at an address, `latency` clocks after it. `due` holds those on their way.
struct Memory {
    Column address, data;
    size_t words, latency;
    size_t *due;
};

// Every register and memory that has no initial value powers up at random.
EXPORTED Instance *power_up(int seed) {
    auto *instance = new Instance;
    instance->context.randReset(2);
    instance->context.randSeed(seed);
    instance->module = new Vmodule(&instance->context);
    return instance;
}

EXPORTED void power_down(Instance *instance, const char *coverage_file) {
#if VM_COVERAGE
    instance->context.coveragep()->write(coverage_file);
#endif
    delete instance->module;
    delete instance;
}

EXPORTED void *port(Instance *instance, int index) {
#define PORT(name) &instance->module->name,
    void *ports[] = {PORTS};
    return ports[index];
}

static void drive(const Column &column, size_t row) {
    std::memcpy(column.port, column.rows + row * column.bytes, column.bytes);
}

// Each list ends with a null port. A row's outputs are those just before its rising edge.
EXPORTED void play(Instance *instance, size_t rows, Column *clocks, Column *inputs, Column *outputs,
                   Memory *memories) {
    for (size_t row = 0; row < rows; row++) {
        for (auto *clock = clocks; clock->port; clock++) *clock->port = 0;
        for (auto *input = inputs; input->port; input++) drive(*input, row);
        for (auto *memory = memories; memory->data.port; memory++) drive(memory->data, memory->due[0]);
        instance->module->eval();

        for (auto *output = outputs; output->port; output++)
            std::memcpy(output->rows + row * output->bytes, output->port, output->bytes);
        for (auto *memory = memories; memory->data.port; memory++) {
            size_t address = 0;
            std::memcpy(&address, memory->address.port, memory->address.bytes);
            std::memmove(memory->due, memory->due + 1, (memory->latency - 1) * sizeof(size_t));
            memory->due[memory->latency - 1] = address % memory->words;
        }
        for (auto *clock = clocks; clock->port; clock++) drive(*clock, row);
        instance->module->eval();
    }
}
