/* Recordings made up from the model's statistics, and the library's answers to them. Leave this file out of a
 * finished product to save {{ self_test_kb }} KB of flash.
 */
#include "cirl_model.h"

#include <math.h>

#define VECTORS {{ vectors.inputs.raw | length }}

{% for name, size in inputs.items() %}
static const float {{ name }}[VECTORS * {{ size }}] = {
{{ vectors.inputs[name] | values }}
};
{% endfor %}
{% for field in fields %}
static const float expected_{{ field.name }}[VECTORS * {{ field.size }}] = {
{{ vectors.expected[field.output].astype("float32") | values }}
};
static const float allowed_{{ field.name }}[VECTORS * {{ field.size }}] = {
{{ vectors.allowed(field.output) | values }}
};
{% endfor %}

static int matches(float found, float expected, float allowed)
{
    return found == expected || fabsf(found - expected) <= allowed || (isnan(found) && isnan(expected));
}

int cirl_self_test(void)
{
    int failures = 0;
    for (int vector = 0; vector < VECTORS; vector++) {
        cirl_result result;
        int right = 1;
        {{ predict }}({% for name, size in inputs.items() %}&{{ name }}[vector * {{ size }}], {% endfor %}&result);
{% for field in fields %}
        for (int i = 0, at = vector * {{ field.size }}; i < {{ field.size }}; i++, at++) {
            right &= matches((float)result.{{ field.element }}, expected_{{ field.name }}[at], allowed_{{ field.name }}[at]);
        }
{% endfor %}
        failures += !right;
    }
    return failures;
}
