import numpy as np

from cirl.recordings import read_text

TOP = "% made up\n@RELATION nose\n@attribute 'MQ 2' real\n@attribute MQ3 numeric\n@attribute note string\n"


def test_each_instance_is_a_recording_and_the_last_attribute_its_class(codes):
    rows = "1.5, 2, 'a, b', 'thé vert'\n% a comment\n2.5,3,?,rum,{2}\n{0 3.5, 2 x}\n4,5\n"
    recordings = read_text(f"{TOP}@attribute drink {{'thé vert',rum}}\n@DATA\n{rows}")
    assert [x[:, 0].tolist() for x in recordings.X] == [[1.5, 2], [2.5, 3], [3.5, 0]]
    assert (recordings.channels, list(recordings.y)) == (("MQ 2", "MQ3"), ["thé vert", "rum", "thé vert"])
    assert "damaged-rows" in codes(recordings)


def test_instances_with_a_time_are_a_log(log, holds):
    top = "@relation r\n" + "".join(f"@attribute {name} numeric\n" for name in log())
    holds(read_text(f"{top}@data\n{log().to_csv(index=False, header=False)}"), log())


def test_a_relational_attribute_holds_a_line_a_channel():
    steps = "".join(f"@attribute t{n} numeric\n" for n in range(3))
    top = f"@relation r\n@attribute series relational\n{steps}@end series\n@attribute target {{a,b}}\n@data\n"
    recordings = read_text(top + "'1,2,4\\n5,7,6',a\n'3,2,5\\n8,7,9',b\n")
    np.testing.assert_array_equal(recordings.X, [[[1, 2, 4], [5, 7, 6]], [[3, 2, 5], [8, 7, 9]]])
    assert list(recordings.y) == ["a", "b"]
