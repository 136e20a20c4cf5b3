/* Compile cirl_model.c as C99 and link libm. Nothing is allocated.
 * A Cortex-M4 needs at most {{ flash }} bytes of flash and {{ ram }} of RAM, with the recording and the stack.
 */
#ifndef CIRL_MODEL_H
#define CIRL_MODEL_H

#ifdef __cplusplus
extern "C" {
#endif

#define CIRL_CHANNELS {{ channels | length }}
#define CIRL_STEPS {{ steps }}
#define CIRL_BASELINE_STEPS {{ baseline }} /* the leading steps that must be ambient air */
#define CIRL_STEP_SECONDS {{ (step_seconds or 0) | number }} /* 0 where training had no clock */
#define CIRL_CLASSES {{ classes | length }} /* 0 for a quantity */
#define CIRL_ANSWERS {{ classes | length or quantities | length or 1 }}

typedef enum { {% for status in statuses %}CIRL_{{ status | upper | replace("-", "_") }}{{ ", " if not loop.last }}{% endfor %} } cirl_status;

typedef struct {
    float answer[CIRL_ANSWERS];          /* {{ "each class's probability" if classes else "the quantity" }}; believe it only with CIRL_OK */
{% if classes %}
    int label;                           /* the class to answer, or -1 (unknown) without CIRL_OK */
{% endif %}
    cirl_status status;
    unsigned char faulty[CIRL_CHANNELS]; /* 1 for a channel that is flat, railed or missing */
    float novelty;                       /* unfamiliar above 0 */
{% for field in fields if field.output not in ("answer", "status", "faults", "novelty") %}
    {{ field.c_type }} {{ field.name }}{{ "[%d]" % field.size if field.is_array }};
{% endfor %}
} cirl_result;

/* In UTF-8. */
extern const char *const cirl_channel_names[CIRL_CHANNELS];
{% if classes %}
extern const char *const cirl_class_names[CIRL_CLASSES];
{% endif %}
{% if quantities %}
extern const char *const cirl_quantity_names[CIRL_ANSWERS];
{% endif %}
{% if confounders %}
extern const char *const cirl_confounder_names[{{ confounders | length }}]; /* confounder[which * CIRL_STEPS + step] */
{% endif %}
extern const char *const cirl_status_names[{{ statuses | length }}];

/* Answer for one recording. raw[channel * CIRL_STEPS + step] is a sensor's value, unscaled and in the units of
 * training, or NAN where there is none. Calls share one working memory: never run two at once. */
cirl_status cirl_predict(const float *raw, cirl_result *result);
{% if inputs | length > 1 %}

/* The same, with what else the model can use. NAN stands for a value that was not measured. */
{% for name, size in inputs.items() if name != "raw" %}
#define CIRL_{{ name | upper }}_VALUES {{ size }}
{% endfor %}
cirl_status cirl_predict_with({{ parameters(inputs) }}, cirl_result *result);
{% endif %}

/* In cirl_stream.c: the rows so far. A static one is ready for use, and its members are private. */
typedef struct {
{% for name, size in inputs.items() %}
    float {{ name }}[{{ size }}];
{% endfor %}
    float memory[CIRL_CHANNELS + 1];
    int rows;
    unsigned char skipped, told, exposed;
} cirl_stream;

/* Add a row of CIRL_CHANNELS values, once every CIRL_STEP_SECONDS. Returns 1, and fills in the result, when the row
 * completes {{ "an exposure, which is found in the signal" if onsets else "a window" }}. Otherwise returns 0. */
int cirl_push(cirl_stream *stream, const float *row, cirl_result *result);
{% if inputs | length > 1 %}
int cirl_push_with(cirl_stream *stream, {{ parameters(inputs) }}, cirl_result *result);
{% endif %}
{% if baseline %}

/* Where a valve or a button knows better: the next row is the first of a sample. From the first call on, only the
 * exposures that are announced in this way get an answer. */
void cirl_expose(cirl_stream *stream);
{% endif %}

/* Forget the rows so far, as after a pause. */
void cirl_reset(cirl_stream *stream);

/* In cirl_self_test.c: how many stored recordings get another answer than the library gave them. Run it once on
 * the board, and expect 0. */
int cirl_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
