/* Rows in, answers out, as `cirl watch` does it. */
#include "cirl_model.h"

#include <math.h>
#include <string.h>

{% if onsets %}
{% with program = onsets, inputs = ["window", "memory", "fresh"] %}
{% include "program.c" %}
{% endwith %}

{% endif %}
/* A gap of up to {{ short_gap }} steps takes a straight line, or at either end the nearest value. */
static void close_gaps(float *values, int count)
{
    for (int at = 0; at < count; at += CIRL_STEPS) {
        float *const trace = &values[at];
        for (int begin = 0, end = 0; begin < CIRL_STEPS; begin = ++end) {
            while (end < CIRL_STEPS && !isfinite(trace[end])) {
                end++;
            }
            if (end > begin && end - begin <= {{ short_gap }}) {
                const float before = trace[begin > 0 ? begin - 1 : end], after = end < CIRL_STEPS ? trace[end] : before;
                for (int step = begin; step < end; step++) {
                    trace[step] = before + (float)(step - begin + 1) / (float)(end - begin + 1) * (after - before);
                }
            }
        }
    }
}
{% if baseline %}

/* Move each trace so many steps earlier, or if that is negative later, behind missing values. */
static void shift(float *values, int count, int steps)
{
    const int gap = steps < 0 ? -steps : 0, gone = steps > 0 ? steps : 0;
    for (int at = 0; at < count; at += CIRL_STEPS) {
        memmove(&values[at + gap], &values[at + gone], sizeof(float) * (size_t)(CIRL_STEPS - gap - gone));
        for (int step = 0; step < gap; step++) {
            values[at + step] = NAN;
        }
    }
}

static void skip(cirl_stream *stream, int steps)
{
{% for name, size in inputs.items() %}
    shift(stream->{{ name }}, {{ size }}, steps);
{% endfor %}
    stream->rows -= steps;
    stream->skipped = 1;
}

void cirl_expose(cirl_stream *stream)
{
    stream->rows = stream->rows < 0 ? 0 : stream->rows;
    skip(stream, stream->rows - CIRL_BASELINE_STEPS);
    stream->told = stream->exposed = 1;
}

/* How many of a full buffer's first rows belong to no recording. */
static int rows_to_skip(cirl_stream *stream)
{
    if (stream->told) {
        return stream->exposed ? 0 : CIRL_STEPS - CIRL_BASELINE_STEPS;
    }
{% if onsets %}
    const float fresh = stream->skipped ? 0.0f : 1.0f;
    compute(stream->raw, stream->memory, &fresh);
    int i = 0;
    const int rows = {{ onsets.outputs.skip }};
    for (; rows == 0 && i <= CIRL_CHANNELS; i++) {
        stream->memory[i] = {{ onsets.outputs.memory }};
    }
    return rows;
{% else %}
    return 0;
{% endif %}
}
{% endif %}

void cirl_reset(cirl_stream *stream)
{
    memset(stream, 0, sizeof *stream);
}

{% if inputs | length > 1 %}
int cirl_push(cirl_stream *stream, const float *row, cirl_result *result)
{
    return cirl_push_with(stream, row, {{ "NULL, " * (inputs | length - 1) }}result);
}

{% endif %}
int {{ push }}(cirl_stream *stream, {{ parameters(inputs) }}, cirl_result *result)
{
    const int step = stream->rows++;
{% for name, size in inputs.items() %}
    for (int i = 0; step >= 0 && i < {{ size // steps }}; i++) {
        stream->{{ name }}[i * CIRL_STEPS + step] = {{ name }} ? {{ name }}[i] : NAN;
    }
{% endfor %}
    if (stream->rows < CIRL_STEPS) {
        return 0;
    }
{% if baseline %}
    const int rows = rows_to_skip(stream);
    if (rows > 0) {
        skip(stream, rows);
        return 0;
    }
{% endif %}
{% for name, size in inputs.items() %}
    close_gaps(stream->{{ name }}, {{ size }});
{% endfor %}
    {{ predict }}({% for name in inputs %}stream->{{ name }}, {% endfor %}result);
    stream->rows = {{ steps - window }};{{ " /* the model reads only the start of each window */" if window > steps }}
    stream->skipped = stream->exposed = 0;
    return 1;
}
