// What the test programs share: expectations, and a model read from a file.
#include <offblock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static offblock_error error;

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: not so: %s\nThe last message: %s\n", __FILE__,         \
                            __LINE__, #condition, error.message),                                  \
                    exit(1)))
#define OK(call) EXPECT((call) == OFFBLOCK_OK)

typedef struct {
    char *file;
    size_t size;
    offblock_model model;
    offblock_info info;
} Loaded;

// The file's buffer has its exact size, so that valgrind sees any read past it.
static Loaded load(const char *path) {
    Loaded it;
    FILE *file = fopen(path, "rb");
    EXPECT(file && fseek(file, 0, SEEK_END) == 0);
    it.file = malloc(it.size = (size_t)ftell(file));
    rewind(file);
    EXPECT(fread(it.file, 1, it.size, file) == it.size && fclose(file) == 0);
    OK(offblock_model_load(&it.model, it.file, it.size, &error));
    OK(offblock_model_info(&it.model, &it.info, &error));
    return it;
}
