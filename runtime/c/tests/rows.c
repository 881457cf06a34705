// rows MODEL.obm ROWS.csv: writes made-up feature rows to the file and prints their outputs. Two
// threads share the model; one takes the rows singly, and the other as a batch.
#include "check.h"
#include <math.h>
#include <pthread.h>

// More than the runtime takes together.
enum { ROWS = 131 };

static Loaded it;
static float *rows;

static void *singly(void *outputs) {
    size_t in = it.info.inputs, out = it.info.outputs, bytes = it.info.work_bytes;
    // The memory has its exact size, no alignment, and is not initialised.
    char *work = malloc(bytes + 1);
    OK(offblock_self_test(&it.model, work + 1, bytes, NULL));
    for (size_t row = 0; row < ROWS; row++)
        OK(offblock_evaluate(&it.model, rows + row * in, in, (float *)outputs + row * out, out,
                             work + 1, bytes, NULL));
    free(work);
    return NULL;
}

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    it = load(argv[1]);
    size_t in = it.info.inputs, out = it.info.outputs, values = ROWS * out;
    FILE *table = fopen(argv[2], "w");
    for (size_t column = 0; column < in; column++) {
        char name[64];
        OK(offblock_input_name(&it.model, column, name, sizeof name, &error));
        if (!*name) sprintf(name, "x%zu", column);
        fprintf(table, "%s%c", name, column + 1 < in ? ',' : '\n');
    }
    rows = malloc(ROWS * in * sizeof(float));
    uint32_t random = 1;
    for (size_t at = 0; at < ROWS * in; at++) {
        random = random * 1664525 + 1013904223;
        rows[at] = random >> 28 ? (float)(random >> 8 & 1023) / 16 - 8 : NAN;
        if (!isnan(rows[at])) fprintf(table, "%.9g", rows[at]);
        fputc((at + 1) % in ? ',' : '\n', table);
    }
    EXPECT(fclose(table) == 0);

    float *single = malloc(values * sizeof(float)), *batch = malloc(values * sizeof(float));
    void *work = malloc(it.info.batch_work_bytes);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, singly, single) == 0);
    OK(offblock_evaluate_batch(&it.model, rows, ROWS * in, batch, values, work,
                               it.info.batch_work_bytes, &error));
    EXPECT(pthread_join(thread, NULL) == 0 && !memcmp(single, batch, values * sizeof(float)));
    for (size_t at = 0; at < values; at++) printf("%.9g%c", batch[at], (at + 1) % out ? ',' : '\n');
    free(work), free(batch), free(single), free(rows), free(it.file);
}
