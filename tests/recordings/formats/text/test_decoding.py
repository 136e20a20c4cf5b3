import pytest

from cirl.recordings import read


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Pressão", "cp1252"),
        ("Température (°C)", "cp1252"),
        ("Presión", "cp1252"),
        ("Wilgotność", "cp1250"),
        ("Датчик", "cp1251"),
        ("温度", "gbk"),
        ("センサー", "shift_jis"),
        ("Pressão", "utf-8"),
        ("Pressão", "utf-16"),
    ],
)
def test_one_word_among_many_digits_keeps_its_letters(name, encoding, write, log):
    table = log(200).assign(**{name: 1.5})
    assert name in read(write("a.csv", table.to_csv(index=False).encode(encoding))).roles
