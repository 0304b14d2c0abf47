import pytest

from analysis_lib.runner.parameters import declared, require_known

CELL = """
seed: int = 0  # Seed (0 to 100000000)
quick: bool = False  # Small samples
mass: float = 1e9  # Mass in M☉ (1e6 to 1e12)
radii: list[float] = [1, 2]  # Radii (0.25 to 6)
method: str = "ours"  # Recipe (one of ours, paper)
label: str = "a # b"  # Any text
catalog: Optional[Path] = None  # A table
limit: Optional[float] = None  # A limit (-5 to 25)
columns: dict[str, str] = {}  # Column names
"""
PARAMETERS = declared(CELL)


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("quick", "false", False),
        ("quick", "True", True),
        ("quick", 0, False),
        ("seed", "1e8", 100_000_000),
        ("seed", 3.0, 3),
        ("mass", "1e8", 1e8),
        ("radii", "[1, 4]", [1.0, 4.0]),
        ("radii", "1,4", [1.0, 4.0]),
        ("radii", "(1, 4)", [1.0, 4.0]),
        ("radii", 2, [2.0]),
        ("label", 2024, "2024"),
        ("label", "no", "no"),
        ("catalog", "None", None),
        ("limit", "-1e-3", -0.001),
        ("columns", "{redshift: Z, g: no}", {"redshift": "Z", "g": "no"}),
        ("columns", "redshift=Z, g=G 1", {"redshift": "Z", "g": "G 1"}),
    ],
)
def test_values_mean_what_the_user_meant(name, given, meant):
    value = PARAMETERS[name].check(given)
    assert value == meant
    assert type(value) is type(meant)
    assert PARAMETERS[name].check(value) == meant


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("seed", "1.5", "whole number, not '1.5'"),
        ("seed", True, "whole number"),
        ("seed", -1, "-1, outside its range of 0 to 100000000"),
        ("mass", "nan", "a number, not 'nan'"),
        ("quick", "maybe", "true or false"),
        ("radii", "[1, 40]", r"\[1, 40\], outside its range of 0.25 to 6"),
        ("radii", "[1, x", "a list"),
        ("radii", "[]", "at least one"),
        ("method", "mine", "one of ours, paper"),
        ("columns", "Z", "a mapping"),
    ],
)
def test_bad_values_are_shown_with_what_is_allowed(name, given, message):
    with pytest.raises(ValueError, match=message):
        PARAMETERS[name].check(given)


def test_paths_are_relative_to_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").touch()
    assert PARAMETERS["catalog"].check("a.csv") == tmp_path / "a.csv"
    with pytest.raises(FileNotFoundError, match=r"b\.csv"):
        PARAMETERS["catalog"].check("b.csv")


def test_a_hash_inside_a_default_is_not_the_meaning():
    assert (PARAMETERS["label"].default, PARAMETERS["label"].meaning) == ("a # b", "Any text")


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'seed'"):
        require_known("sede", PARAMETERS)
