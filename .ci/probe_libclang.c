/* Usage: probe HEADER LIBRARY...
 * Exits with 0 if one LIBRARY is a libclang that parses HEADER without a diagnostic. */

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

typedef void *CreateIndex(int exclude_declarations, int display_diagnostics);
typedef void *ParseUnit(void *index, const char *path, const char *const *arguments,
                        int argument_count, void *unsaved_files, unsigned unsaved_count,
                        unsigned options);
typedef unsigned CountDiagnostics(void *unit);

static bool can_parse_header(void *library, const char *header_path) {
    CreateIndex *create_index = (CreateIndex *)dlsym(library, "clang_createIndex");
    ParseUnit *parse_unit = (ParseUnit *)dlsym(library, "clang_parseTranslationUnit");
    CountDiagnostics *count_diagnostics =
        (CountDiagnostics *)dlsym(library, "clang_getNumDiagnostics");
    if (create_index == NULL || parse_unit == NULL || count_diagnostics == NULL) {
        return false;
    }
    void *unit = parse_unit(create_index(0, 1), header_path, NULL, 0, NULL, 0, 0);
    return unit != NULL && count_diagnostics(unit) == 0;
}

int main(int argument_count, char **arguments) {
    for (int index = 2; index < argument_count; index++) {
        void *library = dlopen(arguments[index], RTLD_LAZY);
        if (library == NULL) {
            continue;
        }
        if (can_parse_header(library, arguments[1])) {
            return 0;
        }
        dlclose(library);
    }
    return 1;
}
