#include "cirl_model.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "NAN marks a missing value, and fast math ignores it. Compile this file with -fno-fast-math."
#endif
#if INT_MAX < 2147483647
#error "This model's indices need an int of 32 bits."
#endif

const char *const cirl_channel_names[CIRL_CHANNELS] = {
{% for name in channels %}
    {{ name | string_literal }},
{% endfor %}
};
{% if classes %}
const char *const cirl_class_names[CIRL_CLASSES] = {
{% for name in classes %}
    {{ name | string_literal }},
{% endfor %}
};
{% endif %}
const char *const cirl_status_names[{{ statuses | length }}] = { {{ statuses | map("string_literal") | join(", ") }} };

{% for name, table in program.tables.items() %}
static const {{ "float" if table.dtype.kind == "f" else table.dtype.name ~ "_t" }} {{ name }}[{{ table.size }}] = {
{{ table | values }}
};
{% endfor %}

static float work[{{ program.floats }}];

/* Unlike fminf and fmaxf, these pass NAN on. */
static inline float lesser(float a, float b) { return a < b || isnan(a) ? a : b; }
static inline float greater(float a, float b) { return a > b || isnan(a) ? a : b; }
{% if "sort(" in program.steps | join %}

/* Shell's sort, since qsort may allocate. */
static void sort(float *values, int count, int stride)
{
    for (int gap = count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) {
        for (int i = gap; i < count; i++) {
            const float value = values[i * stride];
            int k = i;
            for (; k >= gap && values[(k - gap) * stride] > value; k -= gap) {
                values[k * stride] = values[(k - gap) * stride];
            }
            values[k * stride] = value;
        }
    }
}
{% endif %}
{% for step in program.steps %}

static void step{{ loop.index }}({{ "const float *raw" if "raw[" in step else "void" }})
{
    {{ step | indent }}
}
{% endfor %}

cirl_status cirl_predict(const float *raw, cirl_result *result)
{
{% for step in program.steps %}
    step{{ loop.index }}({{ "raw" if "raw[" in step }});
{% endfor %}

{% set answer, status, faulty, novelty = program.offsets %}
    for (int i = 0; i < CIRL_ANSWERS; i++) {
        result->answer[i] = work[{{ answer }} + i];
    }
    for (int i = 0; i < CIRL_CHANNELS; i++) {
        result->faulty[i] = work[{{ faulty }} + i] > 0.0f;
    }
    result->novelty = work[{{ novelty }}];
    result->status = (cirl_status)(int)work[{{ status }}];
{% if classes %}
    int best = 0;
    for (int i = 1; i < CIRL_CLASSES; i++) {
        best = result->answer[i] > result->answer[best] ? i : best;
    }
    result->label = result->status == CIRL_OK ? best : -1;
{% endif %}
    return result->status;
}
