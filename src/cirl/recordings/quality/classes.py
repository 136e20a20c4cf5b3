"""Labels that look mistyped, and classes too small to learn."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from cirl.recordings.cells.names import key
from cirl.recordings.notes import Notes
from cirl.recordings.recordings import some

_FEW = 5


def note_classes(labels: Iterable[str], notes: Notes) -> None:
    counts = Counter(labels)
    for right, slip in list(_near_twins(counts))[:10]:
        if 3 * counts[slip] > counts[right]:  # the counts do not tell which is meant
            right, slip = sorted((right, slip), key=len)
        text = f"'{slip}' ({counts[slip]}) and '{right}' ({counts[right]}) may be one label"
        notes.add("similar-labels", f"{text}; --rename '{slip}={right}' merges them")
    largest = max(counts.values())
    small = [
        f"'{label}' ({count})" for label, count in counts.items() if count < max(min(_FEW, largest / 2), largest / 50)
    ]
    if small:
        text = f"Too few recordings to learn beside the other classes: {some(small)}"
        notes.add("small-class", f"{text}; record more, or see --drop label=NAME and --rename")


def _near_twins(counts: Counter[str]) -> Iterator[tuple[str, str]]:
    """Pairs of labels, the commoner first, that are one typing error apart."""
    alike = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], len(label))):
        text = key(label)[:60]
        # The first letter tells ethanol from methanol, and a digit one dose from another.
        shorter = {text[:at] + text[at + 1 :] for at in range(1, len(text)) if text[at].isalpha()}
        for spelling in {text} | shorter:
            alike[spelling, tuple(re.findall(r"\d+|\b\w\b|[+-]\W*$", label.casefold().replace("_", " ")))].append(label)
    pairs = (pair for labels in alike.values() for pair in combinations(labels[:10], 2))
    for common, rare in dict.fromkeys(pairs):
        one, other = key(common), key(rare)
        # Beer and beef are both meant if they are about as common.
        replaced = len(one) == len(other) and sorted(one) != sorted(other)
        if max(len(one), len(other)) > 3 and not (replaced and 3 * counts[rare] > counts[common]):
            yield common, rare
