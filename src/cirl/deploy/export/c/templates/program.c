#include <limits.h>
#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "NAN marks a missing value, and fast math ignores it. Compile this file with -fno-fast-math."
#endif
#if INT_MAX < 2147483647
#error "This model needs a 32-bit board. An Uno R3, a classic Nano or a Mega is too small."
#endif

{% for name, table in program.tables.items() %}
static const {{ "float" if table.dtype.kind == "f" else table.dtype.name ~ "_t" }} {{ name }}[{{ table.size }}] = {
{{ table | values }}
};
{% endfor %}

typedef union {
    float f;
    int i;
} slot;
static slot work[{{ program.slots }}];

/* Unlike fminf and fmaxf, these pass NAN on. */
static inline float lesser(float a, float b) { return a < b || isnan(a) ? a : b; }
static inline float greater(float a, float b) { return a > b || isnan(a) ? a : b; }
{% if "accumulate(" in program.steps | join %}

/* A compensated sum: `lost` gathers what each addition rounds off. */
static inline void accumulate(float *total, float *lost, float term)
{
    const float next = *total + term;
    *lost += term - (next - *total);
    *total = next;
}
{% endif %}
{% if "sort(" in program.steps | join %}

/* Shell's sort, since qsort may allocate. */
static void sort(slot *values, int count, int stride)
{
    for (int gap = count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) {
        for (int i = gap; i < count; i++) {
            const slot value = values[i * stride];
            int k = i;
            for (; k >= gap && values[(k - gap) * stride].f > value.f; k -= gap) {
                values[k * stride] = values[(k - gap) * stride];
            }
            values[k * stride] = value;
        }
    }
}
{% endif %}
{% for step in program.steps %}

static void step{{ loop.index }}({{ parameters(inputs | used_in(step)) or "void" }})
{
    {{ step | indent }}
}
{% endfor %}

static void compute({{ parameters(inputs) }})
{
{% for name in inputs %}
    (void){{ name }};
{% endfor %}
{% for step in program.steps %}
    step{{ loop.index }}({{ inputs | used_in(step) | join(", ") }});
{% endfor %}
}
