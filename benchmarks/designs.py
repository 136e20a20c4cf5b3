"""Generated studies whose right verdict is known. Each function takes a random generator and gives `Recordings`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cirl.recordings import Recordings

SENSORS, STEPS, AMBIENT, DAY = 6, 20, 5, 86_400
DESIGNS = {}


def design(truth, *, held_back=False):
    """The held-back designs changed no check. One that leads to a change joins the others."""

    def register(function):
        DESIGNS[function.__doc__] = (function, truth, held_back)
        return function

    return register


@dataclass
class Study:
    """Each cause adds a pattern of its own to the response, in units of the noise between recordings."""

    rng: np.random.Generator
    y: np.ndarray
    columns: dict = field(default_factory=dict)

    def __post_init__(self):
        self.n = len(self.y)
        self.response, self.level = self.rng.normal(size=(2, self.n, SENSORS))
        self.humidity = self.rng.normal(size=self.n)

    def effect(self, cause, size):
        cause = np.asarray(cause)
        if cause.dtype.kind == "f":
            effect = np.outer(cause - cause.mean(), self.rng.normal(size=SENSORS))
        else:
            codes = pd.factorize(cause)[0]
            effect = self.rng.normal(size=(codes.max() + 1, SENSORS))[codes]
        effect = effect - effect.mean(0)
        return size * effect / np.sqrt(np.mean(np.sum(effect**2, axis=1)))

    def add(self, cause, size, **columns):
        self.response += self.effect(cause, size)
        self.columns |= columns
        return self

    def odour(self, size=None):
        return self.add(self.y, size or self.rng.uniform(1.8, 3.5))

    def drift(self, time, size=4.0):
        self.level += self.effect(time, size)
        return self.add(time, size)

    def wander(self, size):
        walk = self.rng.normal(size=(self.n, SENSORS)).cumsum(0)
        self.response += size * (walk - walk.mean(0)) / walk.std(0).mean() / np.sqrt(SENSORS)
        return self

    def note(self, **columns):
        return self.add(self.y, 0, **columns)

    def recordings(self, *groups, start=None, log=None, ambient=True, wet=1.5):
        rise = np.clip(1 - np.exp(-(np.arange(STEPS) - AMBIENT + 1) / 3), 0, 1) if ambient else np.ones(STEPS)
        response = 30 + self.response + self.effect(self.humidity, wet)
        X = 300 + self.level[..., None] * ambient + response[..., None] * rise
        X = X + self.rng.normal(0, 0.1, X.shape)
        humidity = 40 + (25 + 5 * self.humidity[:, None]) * rise + self.rng.normal(0, 0.1, (self.n, STEPS))
        names = [f"{at}.csv" for at in range(self.n)]
        about = pd.DataFrame({"recording": names, "source": names if log is None else log, "duplicate": range(self.n)})
        about["label"] = self.y if self.y.dtype.kind == "f" else [f"class {label}" for label in self.y]
        for name, values in self.columns.items():
            about[name] = values if np.asarray(values).dtype.kind == "f" else [f"{name} {value}" for value in values]
        reading = {"group": groups[0] if len(groups) == 1 else list(groups)} if groups else {}
        about = about.assign(
            **({"group": about[groups[0]]} if groups else {}), **({} if start is None else {"start": start})
        )
        channels, confounders = tuple(f"s{at}" for at in range(SENSORS)), pd.DataFrame({"humidity": list(humidity)})
        dated = start is not None and log is None
        return Recordings(list(X), channels, about, confounders, AMBIENT * ambient or None, 1.0, dated, reading)


def people(rng, count=80, each=2, share=0.5):
    """Each has one label, and a smell of their own."""
    subject = np.repeat(np.arange(count), each)
    y = rng.permutation(np.arange(count) < share * count).astype(int)[subject]
    return Study(rng, y).add(subject, 1.5, subject=subject), subject


def tied(rng, y, agreement, together=None):
    """A yes or no that agrees with the label so often, for each person."""
    together = np.arange(len(y)) if together is None else together
    flipped = rng.permutation(np.arange(together.max() + 1) >= agreement * (together.max() + 1))
    return (y > 0) ^ flipped[together]


def mixed(rng, classes, n):
    return rng.permutation(np.arange(n) % classes)


def clock(n, minutes=10):
    return np.arange(n) * 60.0 * minutes


def in_order(keys):
    return np.argsort(np.argsort(keys, kind="stable")) * 600.0


@design("sound")
def one_label_each(rng):
    """People with one diagnosis each"""
    return people(rng)[0].odour().recordings("subject")


@design("sound")
def bystanders(rng):
    """Age, sex and smoking sway the sensors, but not the diagnosis"""
    study, who = people(rng)
    age, smoking, sex = rng.normal(55, 12, 80)[who], rng.integers(2, size=80)[who], rng.integers(2, size=80)[who]
    return study.odour().add(age, 1, age=age).add(smoking, 1.5, smoking=smoking, sex=sex).recordings("subject")


@design("sound")
def restated(rng):
    """The manifest restates the diagnosis as a stage and a code"""
    study, who = people(rng)
    return study.odour().note(stage=study.y * rng.integers(1, 5, 80)[who], icd=study.y).recordings("subject")


@design("sound")
def mixed_days(rng):
    """People of both labels on each day, with drift between days"""
    study, who = people(rng)
    start = who // 8 * DAY + who % 8 * 1800.0 + np.arange(160) % 2 * 300
    return study.odour().drift(start, 2).note(day=who // 8).recordings("subject", "day", start=start)


@design("sound")
def tied_but_real(rng):
    """Patients smoke more, and the disease has an odour too"""
    study, who = people(rng, 100)
    smoking = tied(rng, study.y, 0.75, who)
    return study.odour().add(smoking, 1.5, smoking=smoking).recordings("subject")


@design("sound")
def few_days(rng):
    """Four odours on each of four days"""
    day = np.arange(96) // 24
    return Study(rng, mixed(rng, 4, 96)).odour(3).add(day, 1.5, day=day).recordings("day")


@design("sound")
def cycles(rng):
    """One drifting log that cycles through three odours"""
    y = np.arange(144) // 6 % 3
    return Study(rng, y).odour().drift(clock(144), 3).recordings(start=clock(144), log="log", ambient=False)


@design("sound")
def shuffled_doses(rng):
    """One drifting log of doses in random order"""
    y = mixed(rng, 8, 120) * 10.0
    return Study(rng, y).odour(3).drift(clock(120), 3).recordings(start=clock(120), log="log", ambient=False)


@design("sound")
def a_log_a_sample(rng):
    """Several logs of each odour, cut into windows"""
    log = np.arange(144) // 8
    study = Study(rng, log % 3).odour(3).add(log, 1)
    return study.recordings(start=clock(144) % 4800, log=log, ambient=False)


@design("sound")
def wetter_class(rng):
    """One odour is somewhat wetter, and has a smell of its own"""
    day = np.arange(120) // 15
    study = Study(rng, mixed(rng, 2, 120)).odour().add(day, 1, day=day)
    study.humidity += 1.2 * study.y
    return study.recordings("day")


@design("sound")
def fixed_order(rng):
    """Six logs with three strong odours in the same order"""
    log, place = np.divmod(np.arange(144), 24)
    study = Study(rng, place // 8).odour(3.5).drift(place * 1.0, 1)
    return study.recordings(start=place * 60.0, log=log, ambient=False)


@design("unsound")
def nothing(rng):
    """People with no signal"""
    return people(rng, 60, 3)[0].recordings("subject")


@design("unsound")
def only_smoking(rng):
    """Only smoking sways the sensors, and patients smoke more"""
    study, who = people(rng, 100)
    smoking = tied(rng, study.y, rng.uniform(0.75, 0.92), who)
    return study.add(smoking, 4, smoking=smoking).recordings("subject")


@design("unsound")
def only_age(rng):
    """Only age sways the sensors, and patients are older"""
    study, who = people(rng, 100)
    age = 50 + 15 * study.y + rng.normal(0, 8, 100)[who]
    return study.add(age, 4, age=age).recordings("subject")


@design("unsound")
def two_sites(rng):
    """Patients at one site and controls at another"""
    study, _ = people(rng)
    return study.add(study.y, 3, site=study.y).recordings("subject")


@design("unsound")
def patients_first(rng):
    """Most patients were seen before most controls, on a drifting nose"""
    study, who = people(rng)
    start = in_order(study.y + rng.normal(0, 0.35, 80)[who]) * 20
    return study.add(start, 5).recordings("subject", start=start)


@design("unsound")
def each_once(rng):
    """One log of drift, with each class recorded once"""
    study = Study(rng, np.arange(120) // 40).drift(clock(120), 6)
    return study.recordings(start=clock(120), log="log", ambient=False)


@design("unsound")
def ramp(rng):
    """One log of drift, with a dose that ramps"""
    study = Study(rng, np.arange(120) // 10 * 5.0).drift(clock(120), 6)
    return study.recordings(start=clock(120), log="log", ambient=False)


@design("unsound")
def wandering(rng):
    """One wandering log, with each class recorded twice"""
    study = Study(rng, np.arange(144) // 24 % 3).wander(10)
    return study.recordings(start=clock(144), log="log", ambient=False)


@design("unsound")
def warming_up(rng):
    """Six logs that warm up, with three labels in the same order"""
    log, place = np.divmod(np.arange(144), 24)
    study = Study(rng, place // 8).drift(1 - np.exp(-place / 15), 6)
    return study.recordings(start=place * 60.0, log=log, ambient=False)


@design("unsound")
def only_humidity(rng):
    """The classes differ in humidity alone"""
    day = np.arange(120) // 15
    study = Study(rng, mixed(rng, 2, 120)).note(day=day)
    study.humidity = 0.5 * study.humidity + rng.uniform(1.5, 4) * study.y
    return study.recordings("day", wet=6)


@design("unsound")
def unnamed_bottles(rng):
    """Replicates of a few bottles, in a column that is not the group"""
    bottle = rng.permutation(np.arange(96) // 8)
    return Study(rng, bottle % 2).add(bottle, 6, flask=bottle).recordings()


@design("sound", held_back=True)
def rare_disease(rng):
    """A rare disease, one breath a person, at three sites"""
    study, _ = people(rng, 150, 1, 0.2)
    site = rng.integers(3, size=150)
    return study.odour().add(site, 1.5, site=site).recordings("subject")


@design("sound", held_back=True)
def crossover(rng):
    """Each of eight people gives both labels on each of six days"""
    subject, day = np.arange(192) // 2 % 8, np.arange(192) // 32
    study = Study(rng, np.arange(192) % 2).odour().add(subject, 1.5, subject=subject).add(day, 1.5, day=day)
    return study.recordings("subject", "day")


@design("sound", held_back=True)
def many_classes(rng):
    """Ten odours, six dated recordings of each"""
    return Study(rng, mixed(rng, 10, 60)).odour(5).drift(clock(60), 1).recordings(start=clock(60, 200))


@design("sound", held_back=True)
def many_columns(rng):
    """Twenty idle columns in the manifest"""
    study, who = people(rng, 60)
    return study.odour().note(**{f"item {at}": rng.normal(size=60)[who] for at in range(20)}).recordings("subject")


@design("sound", held_back=True)
def two_devices(rng):
    """Doses on three devices with offsets"""
    device = np.arange(90) % 3
    return Study(rng, rng.uniform(0, 50, 90)).odour(3).add(device, 1, device=device).recordings("device")


@design("sound", held_back=True)
def field(rng):
    """A field log with a daily cycle and a mild season"""
    hours = np.arange(240.0)
    y = 20 + 6 * np.sin(hours / 24 * 2 * np.pi) + hours / 40 + rng.normal(0, 3, 240)
    return Study(rng, y).odour(3).drift(hours, 1).recordings(start=hours * 3600, log="log", ambient=False)


@design("sound", held_back=True)
def bottles(rng):
    """Six bottles of each of three wines, named as the group"""
    bottle = np.arange(90) // 5
    return Study(rng, bottle % 3).odour(3).add(bottle, 1, bottle=bottle).recordings("bottle")


@design("sound", held_back=True)
def uneven_sites(rng):
    """One site sees more patients, and the disease has an odour"""
    study, who = people(rng, 100)
    site = tied(rng, study.y, 0.8, who)
    return study.odour().add(site, 1.5, hospital=site).recordings("subject")


@design("unsound", held_back=True)
def label_days(rng):
    """Patients and controls come on alternate days"""
    study, who = people(rng)
    day = 2 * rng.integers(4, size=80)[who] + study.y
    return study.add(day, 5).recordings("subject", start=day * DAY + who * 300.0)


@design("unsound", held_back=True)
def leaning_devices(rng):
    """Each of two devices took mostly one label"""
    study, who = people(rng, 100)
    device = tied(rng, study.y, 0.85, who)
    return study.add(device, 4, device=device).recordings("subject")


@design("unsound", held_back=True)
def two_causes(rng):
    """Two habits together sway the sensors, and go with the label"""
    study, who = people(rng, 120, 1)
    coffee, garlic = tied(rng, study.y, 0.75, who), tied(rng, study.y, 0.75, who)
    return study.add(coffee, 3, coffee=coffee).add(garlic, 3, garlic=garlic).recordings("subject")


@design("unsound", held_back=True)
def class_by_class(rng):
    """Eight classes recorded one after another, in dated files"""
    return Study(rng, np.arange(64) // 8).wander(12).recordings(start=clock(64, 5))


@design("unsound")
def mornings(rng):
    """Patients in the morning and controls in the afternoon, as the room warms"""
    study, who = people(rng, 96, 1)
    hour = 9 + 4 * (1 - study.y) + rng.uniform(0, 4, 96)
    return study.add(hour, 5).recordings("subject", start=who // 12 * DAY + hour * 3600)


@design("unsound", held_back=True)
def carry_over(rng):
    """The label shows in the ambient phase as much as in the sample"""
    study = Study(rng, mixed(rng, 3, 90)).odour(2).note(day=np.arange(90) // 15)
    study.level += study.effect(study.y, 3)
    return study.recordings("day")


@design("unsound", held_back=True)
def a_dose_a_day(rng):
    """Each of five doses on a day of its own"""
    day = np.arange(100) // 20
    return Study(rng, rng.permutation(5)[day] * 10.0).add(day, 5).recordings(start=day * DAY + clock(100) % 12_000)


@design("unsound", held_back=True)
def dose_and_flow(rng):
    """Only the flow sways the sensors, and it was raised with the dose"""
    y = rng.uniform(0, 50, 100)
    flow = y + rng.normal(0, 7, 100)
    return Study(rng, y).add(flow, 5, flow=flow).note(day=np.arange(100) % 5).recordings("day")


@design("sound", held_back=True)
def screening_visits(rng):
    """Three diagnoses, seen in any order over twelve days"""
    who = np.arange(180) // 2
    study = Study(rng, mixed(rng, 3, 90)[who]).odour(3).add(who, 1, patient=who).add(who // 8, 1)
    return study.recordings("patient", start=who // 8 * DAY + 9 * 3600 + who % 8 * 2400.0 + np.arange(180) % 2 * 200)


@design("sound", held_back=True)
def up_and_down(rng):
    """One drifting log whose dose climbs and falls three times"""
    y = np.abs(np.arange(180) // 5 % 12 - 6) * 10.0
    return Study(rng, y).odour(4).drift(clock(180), 1.5).recordings(start=clock(180), log="log", ambient=False)


@design("sound", held_back=True)
def shuffled_logs(rng):
    """Five logs that warm up, each with four odours in its own order"""
    log, place = np.divmod(np.arange(160), 32)
    y = np.concatenate([np.repeat(rng.permutation(4), 8) for _ in range(5)])
    return Study(rng, y).odour(3.5).drift(place * 1.0, 2).recordings(start=place * 60.0, log=log, ambient=False)


@design("sound", held_back=True)
def small_pilot(rng):
    """A pilot of twenty people, with a strong odour and a symptom score"""
    study, who = people(rng, 20, 3)
    return study.odour(4).note(symptoms=2 * study.y + rng.normal(size=20)[who]).recordings("subject")


@design("unsound", held_back=True)
def one_operator_each(rng):
    """Each of three odours was mostly taken by one operator, who alone sways the sensors"""
    y = mixed(rng, 3, 120)
    operator = np.where(rng.random(120) < 0.8, y, rng.integers(3, size=120))
    return Study(rng, y).add(operator, 4, operator=operator).note(day=np.arange(120) // 20).recordings("day")


@design("unsound", held_back=True)
def stored_longer(rng):
    """Patients' bags were stored longer, which alone sways the sensors"""
    study, _ = people(rng, 90, 1, 0.35)
    storage = rng.lognormal(1.3 * study.y, 0.6)
    return study.add(np.log(storage), 4, storage=storage).recordings("subject")


@design("unsound", held_back=True)
def daily_ramp(rng):
    """The dose is stepped up through each day, as the room warms"""
    day, place = np.divmod(np.arange(120), 20)
    study = Study(rng, place // 4 * 10.0).add(place * 1.0, 5, day=day)
    return study.recordings("day", start=day * DAY + 9 * 3600 + place * 900.0)


@design("unsound", held_back=True)
def late_controls(rng):
    """A few controls were added after the patients, on a nose that had aged"""
    who = np.arange(140) // 2
    start = who * DAY / 5 + np.arange(140) % 2 * 300
    return (
        Study(rng, (who >= 55).astype(int)).add(start**2, 5).add(who, 1, subject=who).recordings("subject", start=start)
    )
