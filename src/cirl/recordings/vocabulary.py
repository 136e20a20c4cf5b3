"""What a column's name says about it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from cirl.recordings.names import bare, folded, words_of

AMBIENT = {"ambient", "ambientair", "baseline", "base", "air", "cleanair", "freshair", "background", "reference", "pre"}

# A kind, the names that mean it when they stand alone, and the words that mean it anywhere. The first match holds.
_KINDS = (
    ("label", "label|labels|class|classes|classname|labelname|target|category|odou?r|smell|scent|substance|analyte|y"
     "|kelas|classe|clase|klasse|etiqueta|标签|类别", ""),
    ("recording", "(recording|sample|run|trial|measurement|experiment|series|exposure)(id|no|nr|number|name)?", ""),
    ("phase", "phase|stage|fase|state|mode|status", ""),
    ("humidity", "h|hr|relh|rh[0-9]?", r"rh|hum|humd|humi|humid\w*|\w*humidity|relhum|humedad|umidade|umidità"
     r"|\w*feucht\w*|kelemba[bp]an|влажность|\w*湿度\w*"),
    ("second humidity", "ah|h2o|dp", r"dew|dewpoint|moisture"),
    ("temperature", "t", r"temp|temp[cf]|temp[eé]rat\w*|tmp|therm|thermistor|suhu|температура|\w*温度\w*"),
    ("date", "date|datum|fecha|tanggal|日期|дата", "date"),
    ("time", "ts|s|ms|us|secs?|seconds?|msec|mins?|minutes?|hours?|xvalue|createdat|tempo|temps|hora|heure|epoch|unix",
     r"time|times|timestamp|datetime|uptime|runtime|millis|milliseconds|micros|elapsed|clock|rtc|zeit|uhrzeit|zeitstempel"
     r"|tiempo|waktu|время|\w*时间\w*"),
    ("pressure", "p", r"pres|press|pressure|baro\w*|\w*druck|presi[oó]n|press[aã]o|pression|tekanan|давление|气压"),
    ("altitude", "", "alt|altitude|elevation|lat|latitude|lon|lng|longitude"),
    ("battery", "", "bat|batt|battery|vbat|vbatt|vcc|vdd|vin|vref|supply|rssi|snr|soc"),
    ("reference", "ppm|ppb|age|weight|bmi", "tvc|cfu|dose|concentration|conc|gt|truth|label|class|target"
     "|prediction|score"),
    ("sensor", r"(voc|nox|iaq|aq)index|no", ""),
    ("counter", "n|nr|i|k|num|number|unnamed[0-9]*", "index|idx|count|counter|cnt|seq|sequence|row|line|step|tick|ticks"
     "|cycle|loop|frame|packet|iteration|sample|scan"),
    ("status", "", "status|state|flag|flags|mode|error|err|valid|enabled|accuracy|valve|pump|fan|heater|flow|flowrate"
     "|setpoint|button|relay|crc|checksum|marker|event|phase|stage"),
    ("detail", "sensor|sensorno|sensornumber|chip|board|node|unit|sex|gender|year|week|split|fold|set",
     "id|uid|serial|day|month|device|batch|subject|patient|participant|session|site|place|location|room|operator|group"
     "|version|firmware|comment|comments|note|notes|replicate|rep|repeat|trial|run|file|filename|name"),
    ("derived", "", r"log|dlog\w*|ln|ema|ewma|diff|delta|dt|slope|deriv\w*|smooth\w*|filtered|rolling|baseline|zscore"),
    ("sensor", r"(s|ch|a|r|g|x|v|ai|adc|channel|field)[0-9]+", r"mq|tgs|mics|gm|sgp|ccs|ens|pt|qcm|mox|pid|gas|sensor"
     r"|[tb]?voc|e?co|no|nox|nh|ch|so|lpg|eth|ethanol|alcohol|benzene|methane|ammonia|hcho|resistance|smoke"),
)  # fmt: skip
_PATTERNS = [(kind, re.compile(whole), re.compile(rf"\b({part})\b") if part else None) for kind, whole, part in _KINDS]


@lru_cache(maxsize=8192)
def kind_of(name: str) -> str | None:
    """`humidity`, `time`, `sensor` and so on; None for a name that says nothing."""
    if re.fullmatch(r"no\.|#|№", name, re.IGNORECASE) or name == "No":  # NO is a gas
        return "counter"
    if re.search(r"[(\[](gt|ref|reference)[)\]]", folded(name)):
        return "reference"
    if re.search(r"% ?rh\b", folded(name)):
        return "humidity"
    alone, words = bare(name), words_of(name)
    for kind, whole, part in _PATTERNS:
        if (alone and whole.fullmatch(alone)) or (part and part.search(words)):
            return "second humidity" if kind == "humidity" and re.search(r"\babs", words) else kind
    return None


def kinds_of(names: Sequence[str]) -> dict[str, str | None]:
    """As `kind_of`, but among sensors called A, B, C and so on, H is no humidity."""
    kinds = {name: kind_of(name) for name in names}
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
