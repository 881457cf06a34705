// Calls functions that Rust's compiler runtime also defines. The program is linked with
// liboffblock.a first, and each of them must still come from the C library.
#include <errno.h>
#include <math.h>
#include <offblock.h>
#include <string.h>

static volatile float negative_one = -1;
static volatile size_t byte_count = sizeof(float);

int main(void) {
    offblock_model model;
    const float values[] = {sinf(negative_one), powf(negative_one, negative_one)};
    float copy = 0;
    memcpy(&copy, &values[1], byte_count);
    errno = 0;
    const int is_domain_error = isnan(sqrt((double)negative_one)) && errno == EDOM;
    const int is_refused = offblock_model_load(&model, values, sizeof values, NULL) != OFFBLOCK_OK;
    return is_domain_error && is_refused && copy == -1 ? 0 : 1;
}
