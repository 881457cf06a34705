// offblock: flight-delay forecasts from an .obm model file.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
// - The caller owns all memory. The library allocates nothing and has no global state to set up.
// - A pointer must be null, or valid for the size given with it; a string must end with a zero.
//   A null pointer is an error, except as `error` and where a comment allows it.
// - A call returns OFFBLOCK_OK, or another status and a message in `error`.
// - Times are seconds since 1970-01-01T00:00Z, and are rounded down to the minute.

#ifndef OFFBLOCK_H
#define OFFBLOCK_H

// cbindgen writes this file from runtime/c/src: change that, and run `./x header`.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Initialises an `offblock_weather` without any reading. It needs <math.h>.
#define OFFBLOCK_NO_WEATHER {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, 0}

// Present weather: rain or drizzle.
#define OFFBLOCK_RAIN 1

// Present weather: fog.
#define OFFBLOCK_FOG 2

// Present weather: snow, ice pellets or hail.
#define OFFBLOCK_SNOW 4

// Present weather: freezing rain, drizzle or fog.
#define OFFBLOCK_FREEZING 8

// Present weather: a thunderstorm, at the airport or near it.
#define OFFBLOCK_THUNDER 16

// In a gate forecast's values: the delay that one flight in ten stays under.
#define OFFBLOCK_DEPARTURE_P10 0

// The median departure delay.
#define OFFBLOCK_DEPARTURE_P50 1

// The delay that one flight in ten exceeds.
#define OFFBLOCK_DEPARTURE_P90 2

// The chance of leaving 15 minutes late or more.
#define OFFBLOCK_LATE_PROBABILITY 3

// The median arrival delay.
#define OFFBLOCK_ARRIVAL_P50 4

// How a call ended. The numbers are only appended to.
enum offblock_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It succeeded.
    OFFBLOCK_OK = 0,
    // A pointer is null.
    OFFBLOCK_NULL_POINTER,
    // A buffer is too short, or a row has the wrong length.
    OFFBLOCK_WRONG_SIZE,
    // Another argument is not valid.
    OFFBLOCK_BAD_ARGUMENT,
    // The file is not a model, is damaged, or needs a newer library.
    OFFBLOCK_BAD_MODEL,
    // The model does not give its stored results on this processor.
    OFFBLOCK_SELF_TEST_FAILED,
    // The model does not make this kind of forecast.
    OFFBLOCK_OTHER_TASK,
    // The model was not trained for the airport.
    OFFBLOCK_OTHER_AIRPORT,
    // No event has named the flight, or it has expired or found no room.
    OFFBLOCK_UNKNOWN_FLIGHT,
    // The flight has left, or was cancelled or diverted: show that instead of a forecast.
    OFFBLOCK_OFFICIAL_STATUS,
    // The model forecasts at push-back, and the flight has yet to leave.
    OFFBLOCK_NOT_DEPARTED,
    // An airport model lacks hours or days of history.
    OFFBLOCK_WARMING_UP,
    // The totals that a model of a series reads have stopped coming.
    OFFBLOCK_NO_TOTALS,
    // The library has a bug. Initialise the kiosk again before using it.
    OFFBLOCK_INTERNAL_ERROR,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum offblock_status offblock_status;
#else
typedef int32_t offblock_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a model forecasts, and so what a forecast's values are. Delays are minutes.
enum offblock_task
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It takes only feature rows, as an imported model does.
    OFFBLOCK_TASK_ROWS = 0,
    // A flight's five values, from `OFFBLOCK_DEPARTURE_P10` to `OFFBLOCK_ARRIVAL_P50`.
    OFFBLOCK_TASK_GATE,
    // A flight's arrival delay.
    OFFBLOCK_TASK_ARRIVAL_DELAY,
    // An airport's total for the hour.
    OFFBLOCK_TASK_NEXT_HOUR,
    // An airport's totals for five days.
    OFFBLOCK_TASK_NEXT_DAYS,
    // The chances of a flight's five levels of arrival delay.
    OFFBLOCK_TASK_LEVELS,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum offblock_task offblock_task;
#else
typedef int32_t offblock_task;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a forecast deserves less trust than usual.
enum offblock_caution
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It does not.
    OFFBLOCK_CAUTION_NONE = 0,
    // The feed outgrew the model's capacity in the last day.
    OFFBLOCK_CAUTION_MEMORY_FULL,
    // The airport's latest weather report is two hours old, or there is none.
    OFFBLOCK_CAUTION_OLD_WEATHER,
    // Over the last days, the schedule has been as near the truth as the model: retrain it.
    OFFBLOCK_CAUTION_NO_BETTER_THAN_SCHEDULE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum offblock_caution offblock_caution;
#else
typedef int32_t offblock_caution;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What adds most to a flight's forecast delay.
enum offblock_reason
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing adds three minutes, or the model is not a gate model.
    OFFBLOCK_REASON_NONE = 0,
    // The aircraft is late coming in.
    OFFBLOCK_REASON_INBOUND,
    // Departures from this airport are running late.
    OFFBLOCK_REASON_CONGESTION,
    // The carrier's flights are running late.
    OFFBLOCK_REASON_CARRIER,
    // Flights to the destination are running late, or its weather is bad.
    OFFBLOCK_REASON_DESTINATION,
    // The weather here.
    OFFBLOCK_REASON_WEATHER,
    // The airline expects a delay.
    OFFBLOCK_REASON_ESTIMATE,
    // The flight is already past its time.
    OFFBLOCK_REASON_OVERDUE,
    // This flight, route or time of day is often late.
    OFFBLOCK_REASON_PATTERN,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum offblock_reason offblock_reason;
#else
typedef int32_t offblock_reason;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A model and the events that it has been told. It lies in the memory that was given to
// `offblock_kiosk_init`, and ends when that is freed. One thread at a time may use it.
typedef struct offblock_kiosk offblock_kiosk;

// A checked model. It points into the file's bytes, and needs no freeing. It may be copied, and
// threads may share it.
typedef struct {
    uint64_t tag;
    uint64_t opaque[191];
} offblock_model;

// What went wrong in a call, and what to do about it. A call that succeeds leaves it alone.
typedef struct {
    // One line of text, which ends with a zero.
    char message[256];
} offblock_error;

// What a model takes and gives, and the memory that it needs. That memory may have any alignment
// and hold anything.
typedef struct {
    // Values in an input row.
    size_t inputs;
    // Values in an output row.
    size_t outputs;
    // Working memory for `offblock_evaluate` and `offblock_self_test`.
    size_t work_bytes;
    // Working memory with which `offblock_evaluate_batch` is fastest.
    size_t batch_work_bytes;
    // Memory for `offblock_kiosk_init`, or 0 with `OFFBLOCK_TASK_ROWS`.
    size_t kiosk_bytes;
    // What it forecasts.
    offblock_task task;
    // How long before the scheduled departure a flight model was scored, unless `at_push_back`.
    int32_t lead_minutes;
    // Whether it forecasts a flight only once that has left its stand.
    bool at_push_back;
} offblock_info;

// What names one flight on one day: all five fields together. The codes are IATA's, as strings.
typedef struct {
    // Who operates it, such as "B6".
    char carrier[4];
    // Its number, or 0 if it has none.
    uint16_t number;
    // Where it leaves from, such as "JFK".
    char origin[4];
    // Where it is scheduled to go.
    char dest[4];
    // When it is scheduled to leave its stand.
    int64_t scheduled_departure;
} offblock_flight;

// One weather report. A missing reading is NAN, not 0: start from `OFFBLOCK_NO_WEATHER`.
typedef struct {
    // Air temperature.
    float temperature_c;
    // Dew point.
    float dew_point_c;
    // Relative humidity.
    float humidity_pct;
    // Where the wind comes from, in degrees true.
    float wind_from_deg;
    // Mean wind speed.
    float wind_kt;
    // Gust speed.
    float gust_kt;
    // Horizontal visibility.
    float visibility_m;
    // Pressure at sea level.
    float pressure_hpa;
    // Precipitation in the last hour.
    float precipitation_mm;
    // Height of the lowest broken or overcast layer.
    float ceiling_ft;
    // Any of `OFFBLOCK_RAIN` to `OFFBLOCK_THUNDER`, joined with `|`.
    uint32_t phenomena;
} offblock_weather;

// A flight's or an airport's forecast.
typedef struct {
    // For a flight, when the forecast was made. For an airport, the start of the first period
    // that it covers; a local date is given as that date's 00:00 UTC.
    int64_t time;
    // What is forecast.
    offblock_task task;
    // How many of the values the task has.
    uint32_t count;
    // The numbers, with the bits and in the order of `offblock predict`. The rest are 0.
    float values[5];
    // Why it deserves less trust than usual.
    offblock_caution caution;
    // Whether the last three hours' events are known. Until then, a display shows no forecast.
    bool is_warm;
} offblock_forecast;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A few words on an `offblock_status`. The text is static, and never null.
const char *offblock_status_text(int32_t status);

// Checks the whole of an `.obm` file, and makes `model` of it. The bytes must start on a
// four-byte boundary, and stay as they are while the model or a kiosk made from it is in use.
offblock_status offblock_model_load(offblock_model *model,
                                    const void *file,
                                    size_t file_bytes,
                                    offblock_error *error);

// Says what a model takes and gives, and the memory that it needs.
offblock_status offblock_model_info(const offblock_model *model,
                                    offblock_info *info,
                                    offblock_error *error);

// Copies an input's name to `name`, as a string. It is empty if the file has none.
offblock_status offblock_input_name(const offblock_model *model,
                                    size_t index,
                                    char *name,
                                    size_t name_bytes,
                                    offblock_error *error);

// Copies an output's name to `name`, as a string. It is empty if the file has none.
offblock_status offblock_output_name(const offblock_model *model,
                                     size_t index,
                                     char *name,
                                     size_t name_bytes,
                                     offblock_error *error);

// Evaluates the rows that are stored in the file, and requires their stored results.
offblock_status offblock_self_test(const offblock_model *model,
                                   void *work,
                                   size_t work_bytes,
                                   offblock_error *error);

// Evaluates one row. `inputs` and `outputs` count floats, and must be the model's. A missing
// input is NAN; the outputs are always finite. Each thread needs its own `work`.
offblock_status offblock_evaluate(const offblock_model *model,
                                  const float *input,
                                  size_t inputs,
                                  float *output,
                                  size_t outputs,
                                  void *work,
                                  size_t work_bytes,
                                  offblock_error *error);

// Evaluates rows that lie one after the other, with the same bits as `offblock_evaluate`.
// `inputs` and `outputs` count the floats of all the rows. With less than `batch_work_bytes` it
// takes the rows one at a time.
offblock_status offblock_evaluate_batch(const offblock_model *model,
                                        const float *input,
                                        size_t inputs,
                                        float *output,
                                        size_t outputs,
                                        void *work,
                                        size_t work_bytes,
                                        offblock_error *error);

// Makes a kiosk in `memory`, which needs the model's `kiosk_bytes` and must then be neither
// moved nor written. It runs the model's self-test. `*kiosk` is null after a failure.
// The kiosk keeps a copy of `model`, but not of its file.
offblock_status offblock_kiosk_init(offblock_kiosk **kiosk,
                                    const offblock_model *model,
                                    void *memory,
                                    size_t memory_bytes,
                                    offblock_error *error);

// Forgets every event, and the time.
offblock_status offblock_kiosk_clear(offblock_kiosk *kiosk, offblock_error *error);

// Time has passed. Every event moves the kiosk's clock forward to its `at`, and none moves it
// back; push this one each minute.
offblock_status offblock_push_tick(offblock_kiosk *kiosk, int64_t at, offblock_error *error);

// A flight is on the schedule. Push it 24 hours ahead, as in training. `arrival` is the scheduled
// one, or 0; `tail` is the aircraft's registration, or null. Said again, it updates both.
offblock_status offblock_push_schedule(offblock_kiosk *kiosk,
                                       int64_t at,
                                       const offblock_flight *flight,
                                       int64_t arrival,
                                       const char *tail,
                                       offblock_error *error);

// A flight left its stand.
offblock_status offblock_push_off_block(offblock_kiosk *kiosk,
                                        int64_t at,
                                        const offblock_flight *flight,
                                        offblock_error *error);

// A flight reached its stand at the destination.
offblock_status offblock_push_on_block(offblock_kiosk *kiosk,
                                       int64_t at,
                                       const offblock_flight *flight,
                                       offblock_error *error);

// A flight was cancelled.
offblock_status offblock_push_cancellation(offblock_kiosk *kiosk,
                                           int64_t at,
                                           const offblock_flight *flight,
                                           offblock_error *error);

// A flight went to another airport.
offblock_status offblock_push_diversion(offblock_kiosk *kiosk,
                                        int64_t at,
                                        const offblock_flight *flight,
                                        offblock_error *error);

// Another aircraft will fly a flight. `tail` is its registration, or empty if that is not known.
offblock_status offblock_push_aircraft_change(offblock_kiosk *kiosk,
                                              int64_t at,
                                              const offblock_flight *flight,
                                              const char *tail,
                                              offblock_error *error);

// The airline expects a flight to leave its stand at `departure`.
offblock_status offblock_push_estimate(offblock_kiosk *kiosk,
                                       int64_t at,
                                       const offblock_flight *flight,
                                       int64_t departure,
                                       offblock_error *error);

// An airport's weather report, observed `at`.
offblock_status offblock_push_weather(offblock_kiosk *kiosk,
                                      int64_t at,
                                      const char *airport,
                                      const offblock_weather *weather,
                                      offblock_error *error);

// An airport's total, such as its delayed departures, for the 60 or 1440 `minutes` from `start`.
// Totals give an airport model its history at once.
offblock_status offblock_push_total(offblock_kiosk *kiosk,
                                    int64_t at,
                                    const char *airport,
                                    int64_t start,
                                    int32_t minutes,
                                    float value,
                                    offblock_error *error);

// A flight's forecast at the time of the latest event.
offblock_status offblock_forecast_flight(offblock_kiosk *kiosk,
                                         const offblock_flight *flight,
                                         offblock_forecast *forecast,
                                         offblock_error *error);

// An airport's forecast for the present hour, or for five days from today. That of a period's
// first minute stands until the next period starts.
offblock_status offblock_forecast_airport(offblock_kiosk *kiosk,
                                          const char *airport,
                                          offblock_forecast *forecast,
                                          offblock_error *error);

// The main reason for a flight's forecast delay. This evaluates the model nine times.
offblock_status offblock_forecast_reason(offblock_kiosk *kiosk,
                                         const offblock_flight *flight,
                                         offblock_reason *reason,
                                         offblock_error *error);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* OFFBLOCK_H */
