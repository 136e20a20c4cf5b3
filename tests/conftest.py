from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The public recordings, where they lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public recordings are not here")
    return folder


@pytest.fixture(scope="session")
def board():
    """A look-alike of Bosch's board. Sensors 0 and 1 run a profile of 10 steps, and 2 and 3 a slower one of 6.

    The profiles answer each tag in opposite ways, so no model that pools them can tell the tags apart.
    """
    import json

    import numpy as np
    import pandas as pd

    heating = {
        "long": [[100 + 20 * step, 5] for step in range(10)],
        "short": [[300, 2 + 9 * (step % 2)] for step in range(6)],
    }

    class Board:
        def rows(self, tags, scans=6, seed=0, start=0, sensors=range(4)):
            rng, rows = np.random.default_rng(seed), []
            for sensor in sensors:
                steps, clock = heating["long" if sensor < 2 else "short"], start + 5 * sensor
                for number, tag in enumerate(np.repeat(tags, scans)):
                    clock = start + 8000 * number + 5 * sensor
                    slope = (0.1 if tag % 2 else -0.1) * (1 if sensor < 2 else -1)
                    for step, (_, duration) in enumerate(steps):
                        clock += 140 * duration
                        gas = round(1e5 * np.exp(slope * step + rng.normal(0, 0.02)), 2)
                        rows.append([sensor, clock, rng.uniform(24, 25), rng.uniform(40, 45), gas, step, int(tag), 0])
            keys = "sensor_index timestamp_since_poweron temperature relative_humidity resistance_gassensor"
            table = pd.DataFrame(rows, columns=[*keys.split(), "heater_profile_step_index", "label_tag", "error_code"])
            return table.sort_values("timestamp_since_poweron", kind="stable", ignore_index=True).round(2)

        def write(self, folder, rows, names=(), session="s1", number=1, profiles=("long", "long", "short", "short")):
            document = {
                "configBody": {
                    "heaterProfiles": [
                        {"id": name, "temperatureTimeVectors": heating[name.rstrip("2")]} for name in set(profiles)
                    ],
                    "sensorConfigurations": [
                        {"sensorIndex": at, "heaterProfile": name} for at, name in enumerate(profiles)
                    ],
                },
                "rawDataHeader": {"boardId": "B1", "seedPowerOnOff": session},
                "rawDataBody": {"dataColumns": [{"key": key} for key in rows], "dataBlock": rows.to_numpy().tolist()},
            }
            folder.mkdir(parents=True, exist_ok=True)
            file = folder / f"2025_Board_B1_PowerOnOff_1_{session}_File_{number}.bmerawdata"
            file.write_text(json.dumps(document).replace("], [", "],\n["))
            labels = [{"labelTag": tag, "labelName": name} for tag, name in dict(names).items()]
            file.with_suffix(".bmelabelinfo").write_text(json.dumps({"labelInformation": labels}))
            return file

    return Board()


@pytest.fixture(scope="session")
def gas_log():
    """Writes an hourly log of three sensors and two gases. Water moves the sensors just as CO does."""

    def write(path, rows=240, seed=0):
        rng = np.random.default_rng(seed)
        carbon, nitrogen, humidity = rng.uniform([0, 0, 20], [10, 50, 80], (rows, 3)).T
        response = np.outer(carbon + 0.05 * humidity, [20, 12, 4]) + np.outer(nitrogen, [0.4, 2, 4])
        table = pd.DataFrame(500 + response + rng.normal(0, 1, (rows, 3)), columns=["mq2", "mq7", "mq135"])
        table.insert(0, "time", pd.date_range(f"{2020 + seed}-03-01", periods=rows, freq="h"))
        table.assign(humidity=humidity, CO=carbon, NO2=nitrogen).to_csv(path, index=False, float_format="%.2f")
        return path

    return write
