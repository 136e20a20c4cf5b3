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
{% if quantities %}
const char *const cirl_quantity_names[CIRL_ANSWERS] = { {{ quantities | map("string_literal") | join(", ") }} };
{% endif %}
{% if confounders %}
const char *const cirl_confounder_names[{{ confounders | length }}] = { {{ confounders | map("string_literal") | join(", ") }} };
{% endif %}
const char *const cirl_status_names[{{ statuses | length }}] = { {{ statuses | map("string_literal") | join(", ") }} };

{% include "program.c" %}

{% if inputs | length > 1 %}
cirl_status cirl_predict(const float *raw, cirl_result *result)
{
{% for name, size in inputs.items() if name != "raw" %}
    static const float no_{{ name }}[{{ size }}] = { {{ (["NAN"] * size) | join(", ") }} };
{% endfor %}
    return cirl_predict_with(raw, {% for name in inputs if name != "raw" %}no_{{ name }}, {% endfor %}result);
}

{% endif %}
cirl_status {{ predict }}({{ parameters(inputs) }}, cirl_result *result)
{
    compute({{ inputs | join(", ") }});

{% for field in fields %}
    for (int i = 0; i < {{ field.size }}; i++) {
        result->{{ field.element }} = ({{ field.c_type }}){{ program.outputs[field.output] }};
    }
{% endfor %}
{% if classes %}
    result->label = result->status == CIRL_OK ? result->choice : -1;
{% endif %}
    return result->status;
}
