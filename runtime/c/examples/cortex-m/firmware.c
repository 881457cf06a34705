// Firmware in C for QEMU's Cortex-M board mps2-an386, with no C library and no heap. It forecasts
// one flight with the model in gate.obm, and prints the values' bits through semihosting.
#include <offblock.h>

// The model stays in flash, where its weights are read in place.
__asm__(".pushsection .rodata\n"
        ".balign 4\n"
        "model_start: .incbin \"gate.obm\"\n"
        "model_end:\n"
        ".popsection");
extern const uint8_t model_start[], model_end[];

// offblock_kiosk_init says how much is needed if this is too little.
static uint8_t memory[160 * 1024];

static void semihost(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(const char *text) { semihost(0x04, text); }

static _Noreturn void stop(bool succeeded) {
    for (;;) semihost(0x18, (void *)(succeeded ? 0x20026 : 0x20023));
}

// The only function that the library needs. It is called only if the library has a bug.
_Noreturn void abort(void) { stop(false); }

static void print_bits(float value) {
    union { float value; uint32_t bits; } number = {value};
    char text[10] = {[8] = '\n'};
    for (int i = 0; i < 8; i++) text[i] = "0123456789abcdef"[number.bits >> (28 - 4 * i) & 15];
    print(text);
}

static __attribute__((noinline)) bool show_forecast(void) {
    offblock_model model;
    offblock_kiosk *kiosk;
    offblock_forecast forecast;
    offblock_error error;
    int64_t departure = 1386714600; // 2013-12-10T22:30Z
    offblock_flight flight = {"B6", 1407, "JFK", "IAD", departure};
    if (offblock_model_load(&model, model_start, (size_t)(model_end - model_start), &error) ||
        offblock_kiosk_init(&kiosk, &model, memory, sizeof memory, &error) ||
        offblock_push_schedule(kiosk, departure - 3600, &flight, departure + 4800, NULL, &error) ||
        offblock_forecast_flight(kiosk, &flight, &forecast, &error)) {
        print(error.message);
        return false;
    }
    for (uint32_t i = 0; i < forecast.count; i++) print_bits(forecast.values[i]);
    return true;
}

// Nothing here needs RAM to be initialised, and neither does the library.
_Noreturn void reset(void) {
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20; // Turns the floating-point unit on.
    __asm__ volatile("dsb; isb");
#endif
    stop(show_forecast());
}

// After the stack's top, which mps2.ld puts first: reset, NMI and hard fault.
__attribute__((section(".vectors"), used))
static void (*const vectors[])(void) = {reset, abort, abort};
