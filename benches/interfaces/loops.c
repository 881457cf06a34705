// The C side of the timing: main.rs calls these between its own passes. Each returns a status.
#include <offblock.h>
#include <stdlib.h>

// As in main.rs. Times are seconds.
typedef struct {
    int64_t scheduled, left;
    uint16_t number;
    char tail[6];
} Departure;

static offblock_model model;
static offblock_info info;
static offblock_kiosk *kiosk;
static offblock_error error;
static offblock_flight *flights;
static void *memory;

int load(const void *file, size_t bytes) {
    return offblock_model_load(&model, file, bytes, &error) ||
           offblock_model_info(&model, &info, &error);
}

int evaluate(const float *rows, size_t count, float *outputs, void *work, size_t bytes) {
    int status = OFFBLOCK_OK;
    for (size_t row = 0; row < count && !status; row++)
        status = offblock_evaluate(&model, rows + row * info.inputs, info.inputs,
                                   outputs + row * info.outputs, info.outputs, work, bytes, &error);
    return status;
}

int tell(const Departure *day, size_t count, int64_t now) {
    memory = realloc(memory, info.kiosk_bytes);
    flights = realloc(flights, count * sizeof *flights);
    int status = offblock_kiosk_init(&kiosk, &model, memory, info.kiosk_bytes, &error);
    for (size_t at = 0; at < count && !status; at++) {
        const Departure *it = &day[at];
        flights[at] = (offblock_flight){"B6", it->number, "JFK", "BOS", it->scheduled};
        status = offblock_push_schedule(kiosk, day->scheduled, &flights[at], it->scheduled + 3600,
                                        it->tail, &error);
    }
    for (size_t at = 0; at < count && day[at].left <= now && !status; at++)
        status = offblock_push_off_block(kiosk, day[at].left, &flights[at], &error);
    return status || offblock_push_tick(kiosk, now, &error);
}

int forecast(size_t first, size_t count, float *outputs) {
    for (size_t at = 0; at < count; at++) {
        offblock_forecast forecast;
        if (offblock_forecast_flight(kiosk, &flights[first + at], &forecast, &error)) return 1;
        outputs[at] = forecast.values[0];
    }
    return OFFBLOCK_OK;
}
