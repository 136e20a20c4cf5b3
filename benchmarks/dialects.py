"""How often the separator and the encoding of generated tables are mistaken, by each library alone and by cirl.

python benchmarks/dialects.py
"""

import csv
import io
import random

import chardet
from clevercsv import Detector

from cirl.recordings.formats.text.decoding import decode
from cirl.recordings.formats.text.dialect import likely_rows, separator_of
from cirl.recordings.settings import ReadingSettings

CLOCKS = [None, None, "2024-03-04 10:00:%02d", "10:00:%02d.250", "3/4/2024 10:00:%02d AM", "4 Mar 2024 10:%02d"]
NAMES = {
    "cp1252": ["Pressão", "Temp (°C)", "Concentração", "Température", "Größe", "Presión", "café", "Öl", "R (µS)"],
    "cp1250": ["Čas\tOříšek", "Wilgotność\tCiśnienie"],
    "cp1251": ["Время\tТемпература", "Датчик"],  # noqa: RUF001
    "cp1254": ["Basınç"],  # noqa: RUF001
    "gbk": ["时间\t温度\t湿度", "温度", "传感器1\t类别"],
    "big5": ["時間\t溫度\t濕度"],
    "shift_jis": ["時間\t温度\t湿度", "センサー"],
    "cp949": ["시간\t온도\t습도"],
    "utf-8": ["Pressão", "°C", "温度"],
    "utf-16": ["Pressão"],
}


def table(rng):
    """Some lines, and their separator."""
    separator, mark = rng.choice(",;\t| "), rng.choice("..,")
    style, width = rng.choice([".2f", ".4f", ".5E", "+.1f", ".0f"]), rng.randint(2, 7)
    clock, label = rng.choice(CLOCKS), rng.choice([None, None, "tea", "green tea", "S-1.b"])
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=rng.choice([0, 0, 0, csv.QUOTE_ALL]))
    for row in range(rng.randint(3, 16)):
        values = [format(rng.uniform(-90, 9000), style).replace(".", mark) for _ in range(width)]
        writer.writerow([*([clock % row] if clock else []), *values, *([label] if label else [])])
    padding = "" if '"' in text.getvalue() else rng.choice(["", "", " "])
    return text.getvalue().replace(separator, separator + padding).splitlines(), separator


def by_clevercsv(lines):
    dialect = Detector().detect("\n".join(lines), delimiters=list(",;\t| "))
    return dialect and dialect.delimiter


def main():
    rng = random.Random(7)
    tables = [table(rng) for _ in range(1000)]
    alone = sum(by_clevercsv(lines) != separator for lines, separator in tables)
    ours = sum(separator_of(likely_rows(lines), ReadingSettings()) != separator for lines, separator in tables)
    print(f"Wrong separators in {len(tables)} tables: CleverCSV alone {alone}, cirl {ours}")

    rows = "".join(f"{rng.random():.6f}\t{rng.random():.6f}\r\n" for _ in range(100))
    files = [(name, f"X_Value\t{name}\r\n{rows}".encode(codec)) for codec, names in NAMES.items() for name in names]
    alone = sum(name not in data.decode(chardet.detect(data)["encoding"] or "utf-8", "replace") for name, data in files)
    ours = sum(name not in decode("file", data, None) for name, data in files)
    print(f"Garbled headers in {len(files)} files: chardet alone {alone}, cirl {ours}")


if __name__ == "__main__":
    main()
