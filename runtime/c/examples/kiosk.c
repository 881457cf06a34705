// An example kiosk. It plays recorded flights and weather as a live feed would bring them, minute
// by minute, and prints each forecast as CSV. The two files are what `offblock ingest` writes.
//
//     kiosk MODEL.obm FLIGHTS.csv WEATHER.csv AIRPORT
#define _DEFAULT_SOURCE
#include <math.h>
#include <offblock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MINUTE = 60, DAY = 24 * 60 * MINUTE };

// What happens in one minute happens in this order.
typedef enum { WEATHER, SCHEDULE, OFF_BLOCK, ON_BLOCK, CANCELLATION, DIVERSION, QUESTION } Kind;

typedef struct {
    int64_t at;
    Kind kind;
    size_t order;
    union {
        struct { offblock_flight flight; int64_t arrival; char tail[16]; };
        struct { char airport[4]; offblock_weather weather; };
    };
} Event;

typedef struct { Event *events; size_t count, room; } Feed;

static offblock_error error;
static offblock_info info;

static void require(bool holds, const char *place, const char *fault) {
    if (holds) return;
    fprintf(stderr, "kiosk: %s: %s\n", place, fault);
    exit(EXIT_FAILURE);
}

static void check(offblock_status status) {
    require(status == OFFBLOCK_OK, offblock_status_text(status), error.message);
}

// A whole file, with a zero after it. malloc aligns it well enough for a model.
static char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0 && ftell(file) >= 0, path, "cannot open it");
    *size = (size_t)ftell(file);
    rewind(file);
    char *bytes = malloc(*size + 1);
    require(bytes && fread(bytes, 1, *size, file) == *size, path, "cannot read it");
    bytes[*size] = 0;
    fclose(file);
    return bytes;
}

static const char *cell(char **row) { return *row ? strsep(row, ",") : ""; }

static void text_cell(char **row, char *to, size_t size) {
    const char *text = cell(row);
    require(strlen(text) < size, text, "it is too long");
    strcpy(to, text);
}

// An empty cell gives 0.
static int64_t time_cell(char **row) {
    const char *text = cell(row);
    if (!*text) return 0;
    struct tm utc = {0};
    int fields = sscanf(text, "%4d-%2d-%2dT%2d:%2d", &utc.tm_year, &utc.tm_mon, &utc.tm_mday,
                        &utc.tm_hour, &utc.tm_min);
    require(fields == 5, text, "it is not a time such as 2013-12-10T22:30Z");
    utc.tm_year -= 1900;
    utc.tm_mon -= 1;
    return timegm(&utc);
}

static float reading_cell(char **row) {
    const char *text = cell(row);
    return *text ? strtof(text, NULL) : NAN;
}

static void add(Feed *feed, Event event, Kind kind, int64_t at) {
    if (at == 0) return;
    if (feed->count == feed->room) {
        feed->room = 2 * feed->room + 1024;
        feed->events = realloc(feed->events, feed->room * sizeof(Event));
        require(feed->events, "the feed", "out of memory");
    }
    event.at = at, event.kind = kind, event.order = feed->count;
    feed->events[feed->count++] = event;
}

static void add_flight(Feed *feed, char *row) {
    Event event = {0};
    offblock_flight *flight = &event.flight;
    text_cell(&row, flight->carrier, sizeof flight->carrier);
    flight->number = (uint16_t)strtoul(cell(&row), NULL, 10);
    text_cell(&row, event.tail, sizeof event.tail);
    text_cell(&row, flight->origin, sizeof flight->origin);
    text_cell(&row, flight->dest, sizeof flight->dest);
    int64_t scheduled = flight->scheduled_departure = time_cell(&row), left = time_cell(&row);
    event.arrival = time_cell(&row);
    int64_t arrived = time_cell(&row);
    const char *status = cell(&row);

    // Records do not say when things became known, so these times are those that training assumes.
    add(feed, event, SCHEDULE, scheduled - DAY);
    add(feed, event, OFF_BLOCK, left);
    if (!strcmp(status, "flown")) add(feed, event, ON_BLOCK, arrived);
    if (!strcmp(status, "cancelled")) add(feed, event, CANCELLATION, scheduled);
    if (!strcmp(status, "diverted"))
        add(feed, event, DIVERSION, left > event.arrival ? left : event.arrival);
    add(feed, event, QUESTION, info.at_push_back ? left : scheduled - info.lead_minutes * MINUTE);
}

static void add_weather(Feed *feed, char *row) {
    Event event = {0};
    offblock_weather *it = &event.weather;
    text_cell(&row, event.airport, sizeof event.airport);
    int64_t at = time_cell(&row);
    float *readings[] = {&it->temperature_c, &it->dew_point_c,  &it->humidity_pct,
                         &it->wind_from_deg, &it->wind_kt,      &it->gust_kt,
                         &it->visibility_m,  &it->pressure_hpa, &it->precipitation_mm,
                         &it->ceiling_ft,    NULL};
    for (float **reading = readings; *reading; reading++) **reading = reading_cell(&row);
    const char *codes = cell(&row);
    if (strstr(codes, "RA")) it->phenomena |= OFFBLOCK_RAIN;
    if (strstr(codes, "FG")) it->phenomena |= OFFBLOCK_FOG;
    if (strstr(codes, "SN")) it->phenomena |= OFFBLOCK_SNOW;
    if (strstr(codes, "FZ")) it->phenomena |= OFFBLOCK_FREEZING;
    if (strstr(codes, "TS")) it->phenomena |= OFFBLOCK_THUNDER;
    add(feed, event, WEATHER, at);
}

static void add_file(Feed *feed, const char *path, void add_row(Feed *, char *),
                     const char *header) {
    size_t size;
    char *text = read_file(path, &size), *rest = text;
    require(!strcmp(strsep(&rest, "\n"), header), path, "its header is not `offblock ingest`'s");
    while (rest && *rest) add_row(feed, strsep(&rest, "\n"));
    free(text);
}

static int earlier(const void *first, const void *second) {
    const Event *a = first, *b = second;
    if (a->at != b->at) return a->at < b->at ? -1 : 1;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static offblock_status push(offblock_kiosk *kiosk, const Event *it) {
    const offblock_flight *flight = &it->flight;
    int64_t at = it->at;
    switch (it->kind) {
    case WEATHER: return offblock_push_weather(kiosk, at, it->airport, &it->weather, &error);
    case SCHEDULE: return offblock_push_schedule(kiosk, at, flight, it->arrival, it->tail, &error);
    case OFF_BLOCK: return offblock_push_off_block(kiosk, at, flight, &error);
    case ON_BLOCK: return offblock_push_on_block(kiosk, at, flight, &error);
    case CANCELLATION: return offblock_push_cancellation(kiosk, at, flight, &error);
    case DIVERSION: return offblock_push_diversion(kiosk, at, flight, &error);
    default: return OFFBLOCK_OK;
    }
}

static void print_time(const char *format, time_t at) {
    char text[32];
    strftime(text, sizeof text, format, gmtime(&at));
    printf(",%s", text);
}

static void show_flight(offblock_kiosk *kiosk, const offblock_flight *flight) {
    offblock_forecast forecast;
    offblock_status status = offblock_forecast_flight(kiosk, flight, &forecast, &error);
    if (status == OFFBLOCK_OFFICIAL_STATUS) return;
    check(status);
    // A screen for passengers would also wait for forecast.is_warm, and show forecast.caution.
    printf("%s,%u,%s,%s", flight->carrier, flight->number, flight->origin, flight->dest);
    print_time("%FT%RZ", flight->scheduled_departure);
    print_time("%FT%RZ", forecast.time);
    for (uint32_t i = 0; i < forecast.count; i++) printf(",%.9g", forecast.values[i]);
    putchar('\n');
}

// Prints the airport's forecast, unless it is for the period that was `shown` last.
static void show_airport(offblock_kiosk *kiosk, const char *airport, int64_t *shown) {
    offblock_forecast forecast;
    offblock_status status = offblock_forecast_airport(kiosk, airport, &forecast, &error);
    if (status == OFFBLOCK_WARMING_UP) return;
    check(status);
    for (unsigned i = 0; i < forecast.count && forecast.time != *shown; i++) {
        printf("%s", airport);
        print_time(info.task == OFFBLOCK_TASK_NEXT_DAYS ? "%F" : "%FT%RZ", forecast.time + i * DAY);
        printf(",%u,%.9g\n", i + 1, forecast.values[i]);
    }
    *shown = forecast.time;
}

int main(int argc, char **argv) {
    require(argc == 5, "usage", "kiosk MODEL.obm FLIGHTS.csv WEATHER.csv AIRPORT");
    const char *airport = argv[4];
    size_t size;
    char *file = read_file(argv[1], &size);
    offblock_model model;
    offblock_kiosk *kiosk;
    require(offblock_model_load(&model, file, size, &error) == OFFBLOCK_OK, argv[1], error.message);
    check(offblock_model_info(&model, &info, &error));
    void *memory = malloc(info.kiosk_bytes);
    check(offblock_kiosk_init(&kiosk, &model, memory, info.kiosk_bytes, &error));

    Feed feed = {0};
    add_file(&feed, argv[2], add_flight,
             "carrier,flight,tail,origin,dest,scheduled_departure,actual_departure,"
             "scheduled_arrival,actual_arrival,status");
    add_file(&feed, argv[3], add_weather,
             "airport,observed_at,temperature_c,dew_point_c,humidity_pct,wind_from_deg,wind_kt,"
             "gust_kt,visibility_m,pressure_hpa,precipitation_mm,ceiling_ft,phenomena");
    require(feed.count > 0, argv[2], "it has no flights");
    qsort(feed.events, feed.count, sizeof(Event), earlier);

    bool of_airports = info.task == OFFBLOCK_TASK_NEXT_HOUR || info.task == OFFBLOCK_TASK_NEXT_DAYS;
    const Event *next = feed.events, *end = next + feed.count;
    for (int64_t now = next->at, shown = 0; next < end; now += MINUTE) {
        check(offblock_push_tick(kiosk, now, &error));
        for (; next < end && next->at == now; next++) {
            check(push(kiosk, next));
            if (!of_airports && next->kind == QUESTION && !strcmp(next->flight.origin, airport))
                show_flight(kiosk, &next->flight);
        }
        if (of_airports) show_airport(kiosk, airport, &shown);
    }
    free(feed.events);
    free(memory);
    free(file);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
