// Calls each function wrongly, and pushes the events that the recorded flights lack.
// It runs in the folder of the shipped models.
#include "check.h"
#include <math.h>

#define REFUSED(call, status, words)                                                               \
    (error.message[0] = 0, EXPECT((call) == OFFBLOCK_##status && strstr(error.message, words)))
#define NULL_IS(name, call) REFUSED(call, NULL_POINTER, "`" name "` is null")
#define BAD(words, call) REFUSED(call, BAD_ARGUMENT, words)

enum { HOUR = 3600, NOON = 1386676800 };
static const offblock_flight flight = {"B6", 1407, "JFK", "IAD", NOON + HOUR};

static offblock_kiosk *start(const Loaded *it, void **memory) {
    offblock_kiosk *kiosk;
    *memory = malloc(it->info.kiosk_bytes + 1);
    OK(offblock_kiosk_init(&kiosk, &it->model, (char *)*memory + 1, it->info.kiosk_bytes, &error));
    return kiosk;
}

static void loading(const Loaded *it) {
    offblock_model model = it->model;
    offblock_info info;
    NULL_IS("model", offblock_model_load(NULL, it->file, it->size, &error));
    NULL_IS("file", offblock_model_load(&model, NULL, it->size, &error));
    BAD("is not loaded", offblock_model_info(&model, &info, &error));
    REFUSED(offblock_model_load(&model, it->file, 0, &error), BAD_MODEL, "not an offblock model");
    REFUSED(offblock_model_load(&model, it->file, it->size - 1, &error), BAD_MODEL, "truncated");
    BAD("larger", offblock_model_load(&model, it->file, (size_t)-1, &error));
    BAD("four-byte", offblock_model_load(&model, it->file + 1, 64, &error));
    it->file[1000] ^= 1;
    REFUSED(offblock_model_load(&model, it->file, it->size, &error), BAD_MODEL, "checksum");
    EXPECT(offblock_model_load(&model, it->file, it->size, NULL) == OFFBLOCK_BAD_MODEL);
    it->file[1000] ^= 1;
    NULL_IS("model", offblock_model_info(NULL, &info, &error));
    NULL_IS("info", offblock_model_info(&it->model, NULL, &error));

    char name[sizeof "departure_p50"];
    OK(offblock_output_name(&it->model, OFFBLOCK_DEPARTURE_P50, name, sizeof name, &error));
    EXPECT(!strcmp(name, "departure_p50"));
    REFUSED(offblock_output_name(&it->model, 1, name, 13, &error), WRONG_SIZE, "needs 14");
    BAD("`index`", offblock_output_name(&it->model, 5, name, 14, &error));
    NULL_IS("name", offblock_output_name(&it->model, 0, NULL, 14, &error));
    NULL_IS("name", offblock_input_name(&it->model, 0, NULL, 14, &error));
    NULL_IS("model", offblock_input_name(NULL, 0, name, 14, &error));

    for (int status = OFFBLOCK_OK; status <= OFFBLOCK_INTERNAL_ERROR; status++)
        EXPECT(strcmp(offblock_status_text(status), offblock_status_text(-1)));
    EXPECT(strstr(offblock_status_text(OFFBLOCK_WARMING_UP), "history"));
}

static void evaluating(const Loaded *it) {
    const offblock_model *model = &it->model;
    size_t in = it->info.inputs, bytes = it->info.work_bytes;
    float *row = calloc(in, sizeof(float)), out[5];
    void *work = malloc(bytes);
    for (int batch = 0; batch < 2; batch++) {
        __auto_type evaluate = batch ? offblock_evaluate_batch : offblock_evaluate;
        OK(evaluate(model, row, in, out, 5, work, bytes, &error));
        NULL_IS("model", evaluate(NULL, row, in, out, 5, work, bytes, &error));
        NULL_IS("input", evaluate(model, NULL, in, out, 5, work, bytes, &error));
        NULL_IS("output", evaluate(model, row, in, NULL, 5, work, bytes, &error));
        NULL_IS("work", evaluate(model, row, in, out, 5, NULL, bytes, &error));
        REFUSED(evaluate(model, row, in - 1, out, 5, work, bytes, &error), WRONG_SIZE, "input");
        REFUSED(evaluate(model, row, in, out, 4, work, bytes, &error), WRONG_SIZE, "output");
        REFUSED(evaluate(model, row, in, out, 5, work, bytes - 1, &error), WRONG_SIZE, "`work`");
        BAD("overlap", evaluate(model, row, in, row + 1, 5, work, bytes, &error));
        BAD("overlap", evaluate(model, row, in, work, 5, work, bytes, &error));
    }
    NULL_IS("model", offblock_self_test(NULL, work, bytes, &error));
    NULL_IS("work", offblock_self_test(model, NULL, bytes, &error));
    REFUSED(offblock_self_test(model, work, bytes - 1, &error), WRONG_SIZE, "`work`");
    free(work), free(row);
}

static void bad_events(const Loaded *it) {
    void *memory;
    offblock_kiosk *kiosk = start(it, &memory), *other = kiosk;
    size_t bytes = it->info.kiosk_bytes;
    NULL_IS("kiosk", offblock_kiosk_init(NULL, &it->model, memory, bytes, &error));
    NULL_IS("model", offblock_kiosk_init(&other, NULL, memory, bytes, &error));
    NULL_IS("memory", offblock_kiosk_init(&other, &it->model, NULL, bytes, &error));
    REFUSED(offblock_kiosk_init(&other, &it->model, memory, bytes - 1, &error), WRONG_SIZE, "need");
    NULL_IS("kiosk", offblock_kiosk_clear(other, &error));
    NULL_IS("kiosk", offblock_push_tick(NULL, NOON, &error));
    OK(offblock_push_schedule(kiosk, NOON, &flight, 0, NULL, &error));

    int64_t later = NOON + HOUR;
    offblock_weather weather = OFFBLOCK_NO_WEATHER;
    offblock_flight icao = flight, unset = flight;
    memcpy(icao.origin, "KJFK", 4);
    unset.scheduled_departure = 0;
    NULL_IS("flight", offblock_push_schedule(kiosk, later, NULL, 0, NULL, &error));
    NULL_IS("flight", offblock_push_off_block(kiosk, later, NULL, &error));
    NULL_IS("flight", offblock_push_on_block(kiosk, later, NULL, &error));
    NULL_IS("flight", offblock_push_cancellation(kiosk, later, NULL, &error));
    NULL_IS("flight", offblock_push_diversion(kiosk, later, NULL, &error));
    NULL_IS("flight", offblock_push_estimate(kiosk, later, NULL, later, &error));
    NULL_IS("tail", offblock_push_aircraft_change(kiosk, later, &flight, NULL, &error));
    NULL_IS("airport", offblock_push_weather(kiosk, later, NULL, &weather, &error));
    NULL_IS("weather", offblock_push_weather(kiosk, later, "JFK", NULL, &error));
    NULL_IS("airport", offblock_push_total(kiosk, later, NULL, NOON, 60, 1, &error));
    BAD("seconds since", offblock_push_tick(kiosk, later * 1000, &error));
    BAD("flight.origin", offblock_push_off_block(kiosk, later, &icao, &error));
    BAD("scheduled_departure", offblock_push_off_block(kiosk, later, &unset, &error));
    BAD("60", offblock_push_total(kiosk, later, "JFK", NOON, 3600, 1, &error));
    BAD("finite", offblock_push_total(kiosk, later, "JFK", NOON, 60, NAN, &error));
    weather.phenomena = 32;
    BAD("phenomena", offblock_push_weather(kiosk, later, "JFK", &weather, &error));
    weather.ceiling_ft = INFINITY;
    BAD("infinite", offblock_push_weather(kiosk, later, "JFK", &weather, &error));

    offblock_forecast forecast;
    offblock_reason reason;
    NULL_IS("kiosk", offblock_forecast_flight(NULL, &flight, &forecast, &error));
    NULL_IS("flight", offblock_forecast_flight(kiosk, NULL, &forecast, &error));
    NULL_IS("forecast", offblock_forecast_flight(kiosk, &flight, NULL, &error));
    NULL_IS("kiosk", offblock_forecast_airport(NULL, "JFK", &forecast, &error));
    NULL_IS("airport", offblock_forecast_airport(kiosk, NULL, &forecast, &error));
    NULL_IS("forecast", offblock_forecast_airport(kiosk, "JFK", NULL, &error));
    NULL_IS("kiosk", offblock_forecast_reason(NULL, &flight, &reason, &error));
    NULL_IS("reason", offblock_forecast_reason(kiosk, &flight, NULL, &error));
    // None of those moved the clock.
    OK(offblock_forecast_flight(kiosk, &flight, &forecast, &error));
    EXPECT(forecast.time == NOON);
    free(memory);
}

static void gate(const Loaded *it) {
    void *memory;
    offblock_kiosk *kiosk = start(it, &memory);
    offblock_forecast plain, late;
    offblock_reason reason;
    offblock_weather weather = OFFBLOCK_NO_WEATHER;
    offblock_flight inbound = {"B6", 1, "BOS", "JFK", NOON - HOUR};
    REFUSED(offblock_forecast_flight(kiosk, &flight, &plain, &error), UNKNOWN_FLIGHT, "schedule");
    REFUSED(offblock_forecast_flight(kiosk, &inbound, &plain, &error), OTHER_AIRPORT, "BOS");
    REFUSED(offblock_forecast_airport(kiosk, "JFK", &plain, &error), OTHER_TASK, "flight's");

    OK(offblock_push_schedule(kiosk, NOON - 3 * HOUR, &flight, NOON + 2 * HOUR, "N1", &error));
    OK(offblock_push_schedule(kiosk, NOON - 2 * HOUR, &inbound, NOON + HOUR / 4, "N2", &error));
    OK(offblock_push_tick(kiosk, NOON - HOUR, &error));
    OK(offblock_forecast_flight(kiosk, &flight, &plain, &error));
    EXPECT(!plain.is_warm && plain.caution == OFFBLOCK_CAUTION_OLD_WEATHER);
    OK(offblock_push_weather(kiosk, NOON, "jfk", &weather, &error));
    OK(offblock_forecast_flight(kiosk, &flight, &plain, &error));
    EXPECT(plain.is_warm && plain.caution == OFFBLOCK_CAUTION_NONE);
    EXPECT(plain.task == OFFBLOCK_TASK_GATE && plain.count == 5);

    // It gets an aircraft that is an hour overdue in Boston.
    OK(offblock_push_aircraft_change(kiosk, NOON, &flight, "N2", &error));
    OK(offblock_forecast_flight(kiosk, &flight, &late, &error));
    OK(offblock_forecast_reason(kiosk, &flight, &reason, &error));
    EXPECT(late.values[OFFBLOCK_LATE_PROBABILITY] > plain.values[OFFBLOCK_LATE_PROBABILITY]);
    EXPECT(reason == OFFBLOCK_REASON_INBOUND);

    OK(offblock_push_estimate(kiosk, NOON, &flight, NOON + 6 * HOUR, &error));
    OK(offblock_forecast_flight(kiosk, &flight, &late, &error));
    OK(offblock_forecast_reason(kiosk, &flight, &reason, &error));
    EXPECT(fabsf(late.values[OFFBLOCK_DEPARTURE_P50] - 300) < 0.01f);
    EXPECT(reason == OFFBLOCK_REASON_ESTIMATE);

    OK(offblock_push_cancellation(kiosk, NOON, &flight, &error));
    REFUSED(offblock_forecast_flight(kiosk, &flight, &late, &error), OFFICIAL_STATUS, "cancelled");
    OK(offblock_kiosk_clear(kiosk, &error));
    REFUSED(offblock_forecast_flight(kiosk, &flight, &late, &error), UNKNOWN_FLIGHT, "schedule");
    free(memory);
}

static void at_push_back(const Loaded *it) {
    void *memory;
    offblock_kiosk *kiosk = start(it, &memory);
    offblock_forecast delay;
    EXPECT(it->info.at_push_back && it->info.task == OFFBLOCK_TASK_ARRIVAL_DELAY);
    OK(offblock_push_schedule(kiosk, NOON, &flight, NOON + 2 * HOUR, NULL, &error));
    REFUSED(offblock_forecast_flight(kiosk, &flight, &delay, &error), NOT_DEPARTED, "push-back");
    OK(offblock_push_off_block(kiosk, NOON + HOUR, &flight, &error));
    OK(offblock_forecast_flight(kiosk, &flight, &delay, &error));
    EXPECT(delay.count == 1 && delay.values[1] == 0);
    OK(offblock_push_diversion(kiosk, NOON + 2 * HOUR, &flight, &error));
    REFUSED(offblock_forecast_flight(kiosk, &flight, &delay, &error), OFFICIAL_STATUS, "diverted");
    free(memory);
}

// The forecast for the hour from noon, after a day with this total in every hour.
static float after_totals(offblock_kiosk *kiosk, float total) {
    offblock_forecast next;
    OK(offblock_kiosk_clear(kiosk, &error));
    for (int back = 1; back <= 24; back++) {
        REFUSED(offblock_forecast_airport(kiosk, "JFK", &next, &error), WARMING_UP, "history");
        OK(offblock_push_total(kiosk, NOON, "JFK", NOON - back * HOUR, 60, total, &error));
    }
    OK(offblock_forecast_airport(kiosk, "JFK", &next, &error));
    EXPECT(next.task == OFFBLOCK_TASK_NEXT_HOUR && next.time == NOON && next.count == 1);
    return next.values[0];
}

static void tower(const Loaded *it) {
    void *memory;
    offblock_kiosk *kiosk = start(it, &memory);
    offblock_forecast forecast;
    EXPECT(after_totals(kiosk, 15) != after_totals(kiosk, 0));
    REFUSED(offblock_forecast_airport(kiosk, "SEA", &forecast, &error), OTHER_AIRPORT, "SEA");
    REFUSED(offblock_forecast_flight(kiosk, &flight, &forecast, &error), OTHER_TASK, "airport's");
    free(memory);
}

int main(void) {
    Loaded models[] = {load("gate.obm"), load("ga-bp.obm"), load("st-lightgbm.obm")};
    loading(&models[0]);
    evaluating(&models[0]);
    bad_events(&models[0]);
    gate(&models[0]);
    at_push_back(&models[1]);
    tower(&models[2]);
    for (int i = 0; i < 3; i++) free(models[i].file);
}
