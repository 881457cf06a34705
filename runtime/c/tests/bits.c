// Copies CSV, with each number as the bits of its float, so that two programs' outputs can be
// compared however they print.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char line[4096], *end;
    while (fgets(line, sizeof line, stdin)) {
        for (char *cell = strtok(line, ",\n"); cell;) {
            union { float value; uint32_t bits; } number = {strtof(cell, &end)};
            if (*end) fputs(cell, stdout);
            else printf("%08x", (unsigned)number.bits);
            cell = strtok(NULL, ",\n");
            putchar(cell ? ',' : '\n');
        }
    }
}
