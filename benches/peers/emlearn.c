// Runs emlearn's forest on QEMU's mps2-an386, and counts its instructions as our own firmware
// does. It writes 32-bit words: the instructions, the forest's bytes, and each row's output.

#include "forest.h"

#define ROWS (sizeof rows / sizeof rows[0])
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CPACR REGISTER(0xE000ED88)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_LEFT REGISTER(0xE000E018)

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_EXIT = 0x18, WRITING = 4, APPLICATION_EXIT = 0x20026 };

static uint32_t semihost(uint32_t call, const void *argument) {
    register uint32_t r0 __asm__("r0") = call;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

// A loadable model is not known when the program is compiled, so this must not be fitted to it.
__attribute__((noipa)) static float evaluate(const EmlTrees *trees, const int16_t *row) {
    return eml_trees_regress1(trees, row, trees->n_features);
}

__attribute__((noinline)) static void run(void) {
    struct { uint32_t instructions, bytes; float outputs[ROWS]; } report;
    uint32_t ticks = 0;
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t start = SYSTICK_LEFT;
        report.outputs[row] = evaluate(&forest, rows[row]);
        ticks += (start - SYSTICK_LEFT) & 0xFFFFFF;
    }
    // With `-icount shift=6` an instruction takes 64 ns, and a tick takes 40.
    report.instructions = ticks / ROWS * 5 / 8;
    report.bytes = sizeof forest + sizeof forest_nodes + sizeof forest_tree_roots + sizeof forest_leaves;
    uint32_t output = semihost(SYS_OPEN, (uint32_t[]){(uint32_t) ":tt", WRITING, 3});
    semihost(SYS_WRITE, (uint32_t[]){output, (uint32_t)&report, sizeof report});
}

void reset(void) {
    CPACR |= 0xF << 20;
    __asm__ volatile("dsb; isb");
    SYSTICK_RELOAD = 0xFFFFFF;
    SYSTICK_LEFT = 0;
    SYSTICK_CONTROL = 5;
    run();
    semihost(SYS_EXIT, (void *)APPLICATION_EXIT);
}

__attribute__((section(".vectors"))) void *const vectors[] = {(void *)0x20100000, reset};
