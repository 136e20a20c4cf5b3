/* Recordings made up from the model's statistics, and the library's answers to them. Leave this file out of a
 * finished product to save {{ (vectors.raw.nbytes / 1024) | round(0, "ceil") | int }} KB of flash.
 */
#include "cirl_model.h"

#include <math.h>

#define VECTORS {{ vectors.raw | length }}

static const float recordings[VECTORS * CIRL_CHANNELS * CIRL_STEPS] = {
{{ vectors.raw | values }}
};
static const float answers[VECTORS * CIRL_ANSWERS] = {
{{ vectors.expected.answer | values }}
};
static const float allowed[VECTORS * CIRL_ANSWERS] = {
{{ vectors.allowed | values }}
};
static const cirl_status statuses[VECTORS] = {
{% for code in vectors.expected.status %}
    CIRL_{{ statuses[code] | upper | replace("-", "_") }},
{% endfor %}
};
static const unsigned char faulty[VECTORS * CIRL_CHANNELS] = {
{{ vectors.expected.faults.astype("uint8") | values }}
};

int cirl_self_test(void)
{
    int failures = 0;
    for (int vector = 0; vector < VECTORS; vector++) {
        cirl_result result;
        int right = cirl_predict(&recordings[vector * CIRL_CHANNELS * CIRL_STEPS], &result) == statuses[vector];
        for (int i = 0; i < CIRL_ANSWERS; i++) {
            const int place = vector * CIRL_ANSWERS + i;
            right = right && fabsf(result.answer[i] - answers[place]) <= allowed[place];
        }
        for (int i = 0; i < CIRL_CHANNELS; i++) {
            right = right && result.faulty[i] == faulty[vector * CIRL_CHANNELS + i];
        }
        failures += !right;
    }
    return failures;
}
