/* For `cirl export` to compare with the library: the self-test's result, then every output for each recording. */
#include "cirl_model.h"

#include <stdio.h>

int main(void)
{
{% for name, size in inputs.items() %}
    static float {{ name }}[{{ size }}];
{% endfor %}
    cirl_result result;
    FILE *file = fopen("recordings", "rb");
    printf("%d\n", cirl_self_test());
    while (file{% for name in inputs %} && fread({{ name }}, sizeof {{ name }}, 1, file){% endfor %}) {
        {{ predict }}({{ inputs | join(", ") }}, &result);
{% for field in fields %}
        for (int i = 0; i < {{ field.size }}; i++) {
            printf("%.9g\n", (double)result.{{ field.element }});
        }
{% endfor %}
    }
    return 0;
}
