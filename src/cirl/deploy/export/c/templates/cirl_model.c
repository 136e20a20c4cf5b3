#include "cirl_model.h"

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

{% include "program.c" %}

cirl_status cirl_predict(const float *raw, cirl_result *result)
{
    compute(raw);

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
