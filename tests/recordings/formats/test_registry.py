import gzip
import pickle
import subprocess
import sys

import numpy as np
import pytest

from cirl.errors import CirlError
from cirl.recordings import read

NUMBERS = np.random.default_rng(0).normal(size=(300, 4))


@pytest.mark.parametrize("suffix", ["npy", "npz", "parquet", "arff", "ts", "edf", "cbor", "bmerawdata", "json"])
def test_a_known_format_never_falls_through_to_the_text_reader(suffix, write, log):
    with pytest.raises(CirlError, match=rf"a\.{suffix}: "):
        read(write(f"a.{suffix}", log()))


@pytest.mark.parametrize(
    "content", [NUMBERS.tobytes(), pickle.dumps(NUMBERS), gzip.compress(str(NUMBERS.tolist()).encode()), bytes(500)]
)
def test_a_binary_file_is_never_called_empty(content, write):
    with pytest.raises(CirlError, match="is a binary file"):
        read(write("a.dat", content))


def test_a_log_may_open_with_noise(write, log, holds):
    holds(read(write("a.log", bytes(range(128, 256)) + b"\x02\x03\n" + log().to_csv(index=False).encode())), log())


def test_a_plain_csv_file_imports_no_other_formats_library(write, log):
    code = f"import sys; from cirl.recordings import read; read({str(write('a.csv', log()))!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"chardet", "cbor2", "h5py", "python_calamine", "pyarrow.parquet", "scipy", "sklearn"} & set(loaded)
