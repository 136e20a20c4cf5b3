/* An example:  cc -std=c99 -O2 *.c -lm -o nose
 *
 *   ./nose               runs the self-test
 *   ./nose - < rows.txt  also answers for each CIRL_STEPS rows of CIRL_CHANNELS numbers, with no header
 */
#include "cirl_model.h"

#include <stdio.h>

static float raw[CIRL_CHANNELS * CIRL_STEPS];

/* Rows come a step at a time, and the model wants a channel at a time. Returns how many values were read. */
static int read_recording(void)
{
    for (int count = 0; count < CIRL_CHANNELS * CIRL_STEPS; count++) {
        const int channel = count % CIRL_CHANNELS, step = count / CIRL_CHANNELS;
        if (scanf("%f%*[,; \t]", &raw[channel * CIRL_STEPS + step]) != 1) {
            return count;
        }
    }
    return CIRL_CHANNELS * CIRL_STEPS;
}

static void show(const cirl_result *result)
{
    printf("%s", cirl_status_names[result->status]);
    for (int i = 0; i < CIRL_ANSWERS; i++) {
        printf("\t%.9g", (double)result->answer[i]);
    }
    printf("\t%.9g\t", (double)result->novelty);
    for (int i = 0; i < CIRL_CHANNELS; i++) {
        putchar(result->faulty[i] ? 'x' : '.');
    }
{% for field in fields if field.output not in ("answer", "status", "faults", "novelty", "choice") %}
    for (int i = 0; i < {{ field.size }}; i++) {
        printf("\t%.9g", (double)result->{{ field.element }});
    }
{% endfor %}
{% if classes %}
    printf("\t%s", result->label < 0 ? "unknown" : cirl_class_names[result->label]);
{% endif %}
    putchar('\n');
}

int main(int argc, char **argv)
{
    const int failures = cirl_self_test();
    (void)argv;
    if (failures) {
        fprintf(stderr, "Self-test FAILED on %d recordings.\n", failures);
        return 1;
    }
    if (argc < 2) {
        puts("Self-test passed.");
        return 0;
    }

    int count;
    while ((count = read_recording()) == CIRL_CHANNELS * CIRL_STEPS) {
        cirl_result result;
        cirl_predict(raw, &result);
        show(&result);
    }
    if (count > 0 || !feof(stdin)) {
        fprintf(stderr, "Expected %d numbers for a recording, and found %d.\n", CIRL_CHANNELS * CIRL_STEPS, count);
        return 2;
    }
    return 0;
}
