"""What a column's name says about it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from cirl.recordings.cells.names import bare, folded, words_of

AMBIENT = {"ambient", "ambientair", "baseline", "base", "air", "cleanair", "freshair", "background", "reference", "pre"}
TAKE_COLUMNS = ("label", "session", "phase")
"""What `cirl record` writes after the board's own columns."""

_NUMBERED = "(id|no|nr|num|number|code|name)?"
SUBJECT = re.compile(
    "(subject|subj|patient|participant|person|volunteer|donor|individual|proband|paciente|sujeto|sujet|pasien|animal"
    f"|cow|mouse|rat|dog){_NUMBERED}"
)
"""The bare name of a column that says whom a recording is of."""
SESSION = re.compile(f"(specimen|bottle|session|day|batch){_NUMBERED}|(sample)?id")
"""The bare name of a column that says which recordings share a sample or a sitting."""
_DEVICES = "(sensor|chip|device|node|board|module)"
DEVICE = re.compile(rf"{_DEVICES}|\w*{_DEVICES}(id|idx|index|no|nr|num|number|name)")
"""The bare name of a column that says which of several devices wrote a row."""
DERIVED = r"log|dlog\w*|ln|ema|ewma|diff|delta|dt|slope|deriv\w*|smooth\w*|filtered|rolling|baseline|z ?scores?|sigma"

_RESCALED = re.compile(r"\b(z|zs|norm|normali[sz]ed|scaled|standardi[sz]ed|avg|mean|std|sd|ma \d+)\b")
_METER = "(dht|sht|aht|htu|hdc|bm[ep]|scd|amb|ambient|air|env)[0-9]*"
_WHERE = "(amb|ambient|air|env|in|out|int|ext|chamber)"
# No gas sensor reads in these units. After a number, as in `R 300 °C`, one names a heater's step.
_BY_UNIT = [
    (kind, re.compile(rf"(?:(?<!\d)[\s_/]|[(\[])(?:{units})[)\]]?$"))
    for kind, units in (("temperature", r"[°º] ?[cf]|deg ?[cf]"), ("pressure", "[hk]pa|mbar|mmhg"), ("time", "ms|sec"))
]

# A kind, the names that mean it when they stand alone, and the words that mean it anywhere. The first match holds.
_KINDS = (
    ("label", "label|labels|class|classes|classname|labelname|target|category|odou?r|smell|scent|substance|analyte|y"
     "|kelas|classe|clase|klasse|etiqueta|标签|类别", ""),
    ("recording", "(recording|sample|run|trial|measurement|experiment|series|exposure|sampel|coleta|muestra|amostra"
     "|messung)(id|no|nr|number|name)?", ""),
    ("phase", "phase|stage|state|mode|status|fase|etapa|estado|stato|[eé]tat|zustand|tahap|阶段|状态", ""),
    ("second humidity", "ah|h2o|dp", r"dew|dewpoint|taupunkt|moisture|wet ?bulb|humidex|thi"),
    ("humidity", f"h|hr|rf|relh|rhum|rh[0-9]?|{_METER}h|r?h{_METER}|rh{_WHERE}",
     r"rh|hum|humd|humi|humid\w*|\w*humidity|relhum|humedad|umid\w*"
     r"|\w*feucht\w*|kelemba[bp]an|nem"
     r"|hygro\w*|wilgotno\w*|vlhkost|\w*vochtigheid|влажность|습도|\w*湿度\w*"),
    ("temperature", f"t|{_METER}t|t{_METER}|t{_WHERE}|degc",
     r"temp|temp[cf]|temp[eé]rat\w*|tmp|therm|thermistor|celsius"
     r"|suhu|s\wcakl\wk|teplota|температура|온도|\w*温度\w*"),
    ("date", "date|datum|fecha|tanggal|日期|дата", "date"),
    ("time", "ts|s|ms|us|secs?|seconds?|msec|mins?|minutes?|hours?|xvalue|createdat|tempo|temps|hora|heure|epoch"
     "|unix(time)?",
     r"time|times|timestamp|datetime|uptime|runtime|millis|milliseconds|micros|elapsed|clock|rtc|zeit|uhrzeit|zeitstempel"
     r"|tiempo|waktu|zaman|czas|시간|время|\w*时间\w*"),
    ("pressure", f"p|[hk]pa|{_METER}p|p{_WHERE}",
     r"pres|press|pressure|baro\w*|\w*druck|presi[oó]n|press[aã]o|pression|tekanan|давление|气压"),
    ("altitude", "", "alt|altitude|elevation|lat|latitude|lon|lng|longitude"),
    ("motion", "", r"roll|pitch|yaw|acc|accel\w*|gyro\w*"),
    ("battery", "", r"bat|batt|batt?er\w+|akku|vbat|vbatt|vbus|vcc|vdd|vin|vref|v?supply|rssi|snr|soc|heap|solar"),
    ("outcome", "diagnosis|disease|condition|result|outcome|type|kind|variety|species|grade|quality|freshness|ripeness"
     "|jenis|kategori", ""),
    ("covariate", "weight|height|bmi|packyears|edad|idade|umur|usia|alter|年[龄齡紀]",
     r"age|days|shelf|smoking|smoker|wind|anem|anemomet\w+|rain|rainfall"),
    ("reference", "ppm|ppb|volume|dilution|amount",
     "tvc|cfu|dose|concentration|conc|gt|truth|true|label|class|target|prediction|score"
     r"|ref|r[eé]f[eé]r[eéê]n\w+|riferimento|station|aurn|fem|frm|analy[sz]er|lgr|picarro|licor|aeris|teledyne|horiba|grimm|teom"
     "|ftir|crds|thermo|g 2[1-5]0[0-9]"),
    ("sensor", r"(voc|nox|iaq|aq|gas)index|no|(adc|raw|sensor|ch|mq)[0-9]*counts?", ""),
    ("counter", "n|nr|i|k|num|number|nummer|unnamed[0-9]*|(s|sr|sl|reading|record|entry|data)no|fcnt|msgid|pkt|iter",
     "index|idx|count|counter|cnt|seq|sequence|row|line|step|tick|ticks"
     "|cycle|loop|frame|packet|iteration|sample|scan"),
    ("status", "light|ldr",
     "status|state|flag|flags|mode|error|err|valid|enabled|accuracy|valve|pump|fan|heater|flow|flowrate"
     "|setpoint|duty|pwm|rpm|mfc|sccm|lux|button|relay|crc|checksum|alarm|door|lid|preheated|marker|event|phase|stage"),
    ("detail", f"{SUBJECT.pattern}|{SESSION.pattern}"
     f"|{_DEVICES}(no|nr|num|number)?|unit|sex|gender|sexo|geschlecht|性[别別]|year|week|split|fold|set",
     "id|uid|serial|day|month|device|batch|subject|patient|participant|session|site|place|location|room|operator|group"
     "|version|firmware|comment|comments|note|notes|replicate|rep|repeat|take|trial|run|file|filename|name"),
    ("derived", "", DERIVED),
    ("sensor", r"(s|ch|a|r|g|x|v|ai|adc|channel|field)[0-9]+", r"mq|tgs|mics|gm|sgp|ccs|ens|pt|qcm|mox|pid|gas|sensor"
     r"|[tb]?voc|e?co|no|nox|nh|ch|so|lpg|eth|ethanol|alcohol|benzene|methane|ammonia|hcho|resistance|smoke|pm"
     r"|h 2|o 3"),
)  # fmt: skip
_PATTERNS = [(kind, re.compile(whole), re.compile(rf"\b({part})\b") if part else None) for kind, whole, part in _KINDS]


@lru_cache(maxsize=8192)
def kind_of(name: str) -> str | None:
    """`humidity`, `time`, `sensor` and so on; None for a name that says nothing."""
    if re.fullmatch(r"no\.|#|№", name, re.IGNORECASE) or name == "No":  # NO is a gas
        return "counter"
    if re.search(r"[(\[](gt|ref|reference)[)\]]", folded(name)):
        return "reference"
    if re.fullmatch("t ?[°º][cf]", folded(name)):
        return "temperature"
    if re.search(r"% ?rh\b", folded(name)):
        return "humidity"
    alone, words = bare(name), words_of(name)
    if alone == "t" and time_unit_in(name):
        return "time"
    by_unit = next((kind for kind, unit in _BY_UNIT if unit.search(folded(name))), None)
    for kind, whole, part in _PATTERNS:
        if (alone and whole.fullmatch(alone)) or (part and part.search(words)):
            if kind == "sensor":
                return by_unit or kind
            return "second humidity" if kind == "humidity" and re.search(r"\babs", words) else kind
    return by_unit


def kinds_of(names: Sequence[str]) -> dict[str, str | None]:
    """As `kind_of`, but among sensors called A, B, C and so on, H is no humidity; and beside T1, H1 is."""
    kinds = {name: kind_of(name) for name in names}
    numbered = {bare(name): name for name in names if re.fullmatch("[a-z][0-9]", bare(name))}
    for digit in "012":
        if {f"t{digit}", f"h{digit}"} <= numbered.keys() and f"g{digit}" not in numbered:
            kinds |= {numbered[f"t{digit}"]: "temperature", numbered[f"h{digit}"]: "humidity"}
    present = set(map(bare, names))
    for name in names:  # `MQ2_z` beside `MQ2`
        rest = _RESCALED.sub("", words_of(name))
        if rest != words_of(name) and kinds[name] in (None, "sensor") and bare(rest) in present:
            kinds[name] = "derived"
    letters = [name for name in names if len(bare(name)) == 1 and bare(name).isalpha()]
    if sum(kinds[name] is None for name in letters) > 1:
        run = "".join(map(bare, letters))
        kinds |= {name: None for name in letters if chr(ord(bare(name)) - 1) + bare(name) in run}
    return kinds


def time_unit_in(name: str) -> str | None:
    """The unit that a time column's name gives."""
    words = set(re.findall(r"[^\W\d_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))
    units = {
        "us": {"us", "μs", "micros", "microseconds"},
        "ms": {"ms", "msec", "millis", "millisecond", "milliseconds"},
        "s": {"s", "sec", "secs", "second", "seconds", "detik"},
        "min": {"min", "mins", "minute", "minutes"},
        "h": {"h", "hr", "hrs", "hour", "hours"},
    }
    return next((unit for unit, spellings in units.items() if words & spellings), None)
