"""A spec is a file that people type."""

import pickle

import pytest
from support import EDITCLEVR, ROOT, editclevr

import editclevr_hf as ec
from editclevr_hf.data.schema import ImageRow, PairRow, features_of
from editclevr_hf.specs.old_manifests import frozen_spec
from editclevr_hf.specs.spec import BUILT_IN

pytestmark = pytest.mark.floors

SPEC = """
objects = [3, 4]

[factors]
shape = ["cube", "sphere"]
color = ["red", "teal"]

[colors]
teal = [0, 128, 128]

[splits.train]
size = 4
edits = ["color", "shape"]
exclude = [{ color = "teal", shape = "cube" }]
"""
ONE_TYPE = {"color": "red", "material": "metal", "size": "small", "shape": "cube"}


@pytest.fixture
def load(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
        return ec.Spec.load(tmp_path / "mine.toml")

    return load_text


@pytest.mark.parametrize("name", ["editclevr", "clevrtex"])
def test_a_printed_spec_is_the_built_in_one(load, capsys, name):
    assert editclevr("spec", name) == 0
    assert load(capsys.readouterr().out) == ec.Spec.load(name.upper())


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_spec_is_the_one_that_manifests_mean_by_storing_none(name):
    """If this fails, the manifest must store the changed spec. The frozen one never changes."""
    frozen = ec.Spec(**frozen_spec(name))
    assert ec.Spec.load(name).with_noise(frozen.noise) == frozen


def test_letter_case_spaces_and_line_ends_do_not_matter(load):
    clean = load(SPEC)
    assert load(SPEC.upper().replace("\n", "\r\n"), "utf-8-sig") == clean
    assert (
        load(SPEC.replace('"cube"', '" Cube "').replace('[{ color = "teal"', '[{ color = ["teal"]'))
        == clean
    )
    assert load(clean.to_toml()) == clean == pickle.loads(pickle.dumps(clean))
    assert clean.factors["size"] == EDITCLEVR.factors["size"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("objects", "object", "unknown key 'object'. Did you mean 'objects'"),
        ("exclude", "excluded", "splits.train: unknown key 'excluded'. Did you mean 'exclude'"),
        ("color = [", "colour = [", "unknown factor 'colour'. Did you mean 'color'"),
        ('"sphere"', '"sphre"', "unknown shape 'sphre'. Did you mean 'sphere'"),
        (
            '"teal", shape',
            '"tael", shape',
            "splits.train: unknown color 'tael'. Did you mean 'teal'",
        ),
        ('"shape"]', '"shapes"]', "unknown edit 'shapes'. Did you mean 'shape'"),
        ("objects = [3, 4]", 'world = "clever"', "Did you mean 'clevr'"),
        ("objects = [3, 4]", 'passes = ["normal"]', "Did you mean 'normals'"),
        ("objects = [3, 4]", 'noise = "share"', "Did you mean 'shared'"),
        ("size = 4", 'size = 4\ncondition = "Z"', "unknown condition 'z'"),
        ("objects = [3, 4]", 'world = "clevrtex"', "no factor color"),
        ("objects = [3, 4]", "resolution = [2048, 64]", "resolution.0: .* 1024, not 2048"),
        ("objects = [3, 4]", "resolution = [63, 64]", "resolution.0: .* 64, not 63"),
        ("[3, 4]", "[3, 13]", "objects.1: .* 12, not 13"),
        ("[3, 4]", "[4, 3]", "the least comes first"),
        ("size = 4", "size = 4.5", "splits.train.size: it should be a whole number, not 4.5"),
        ("size = 4", "size = 2_000_000", "1000000, not 2000000"),
        ("size = 4", "", "splits.train.size: it is missing"),
        ("size = 4", "size = 4\nSize = 5", "'size' is listed twice"),
        ("size = 4", "size: 4", "not valid TOML.*line 12"),
        ("0, 128, 128", "0, 128, 300", "colors.teal.2"),
        ("0, 128, 128", "173, 35, 35", "red and teal are the same"),
        ('"red", "teal"', '"red", "RED"', "'red' is listed twice"),
        ("splits.train", 'splits."../up"', "letters, digits and underscores"),
        ("splits.train", "splits.default", "reserved"),
        (
            'color = "teal", shape = "cube"',
            'size = ["small", "large"]',
            "every type of object is excluded",
        ),
        ("}]", '}, { color = "red", shape = "sphere" }]', "no edit of color is allowed"),
        (
            "size = 4",
            'size = 4\ntarget = [{ color = "teal", shape = "cube" }, { color = "red" }]',
            "allows none of the target",
        ),
        ('"teal", shape', '"green", shape', "splits.train: no object can be green"),
        (
            "[splits.train]",
            '[core]\nsuites = ["tset"]\nedits = ["color"]\n[splits.test]\nsize = 1\n[splits.train]',
            "core: unknown test suite 'tset'. Did you mean 'test'",
        ),
        ("[splits.train]", '[core]\nedits = ["color"]\n[splits.train]', "needs both"),
        ("}]", '}]\n[splits.new]\nsize = 1\nsuite = "train"', "cannot be called train"),
        (
            "}]",
            '}]\n[splits.a]\nsize = 1\nsuite = "b"\n[splits.b]\nsize = 1\nsuite = "c"',
            "the name of another split",
        ),
        ("splits.train", "splits.aux", "Windows"),
        ("objects = [3, 4]", "questions = 5", "edits is for pairs"),
        ("objects = [3, 4]", "questions = 0", "questions: .* at least 1"),
        ("size = 4", "size = 4\nedits_per_pair = 4", "4 edits need as many objects"),
        ("size = 4", "size = 4\n" + "#" * 2**17, "over the limit of 128 KiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_place(load, old, new, message):
    with pytest.raises(ec.InputError, match=f"mine.toml: .*{message}"):
        load(SPEC.replace(old, new))


def test_the_manuals_spec_can_be_met(load):
    text = (ROOT / "docs/specs.md").read_text("utf-8").partition("```toml")[2].partition("```")[0]
    row = next(iter(ec.fresh_pairs("test_new", spec=load(text))))
    assert (row["new_value"], row["depth_after"].size) == ("teal", (448, 336))


def test_a_missing_file_and_another_encoding_are_named(load):
    for attempt, cause in [
        (lambda: ec.Spec.load("absent.toml"), "absent.toml: it cannot be read"),
        (lambda: ec.Spec.load("editclever"), "Did you mean 'editclevr'"),
        (lambda: load(SPEC, "utf-16"), "save it again as UTF-8"),
    ]:
        with pytest.raises(ec.InputError, match=cause):
            attempt()


def test_what_cannot_be_built_is_refused_before_any_work(load, tmp_path):
    for spec, cause in [
        (load("min_pixels = 3000\n" + SPEC), "splits.train: 4 objects do not fit"),
        (load(SPEC.replace("[colors]", "[colors]\npink = [255, 0, 255]")), "no object can be pink"),
        (
            ec.Spec(questions=60, objects=[1, 6], splits={"test": {"size": 9}}, factors=ONE_TYPE),
            "splits.test: scenes with objects = 1 gave at most",
        ),
    ]:
        with pytest.raises(ec.InputError, match=cause):
            ec.build(tmp_path / "new", spec=spec)
    assert not (tmp_path / "new").exists()


def test_a_value_that_training_never_shows_is_warned_of(load, caplog):
    ec.fresh_pairs(spec=load(SPEC + "[splits.new]\nsize = 1"))
    assert not caplog.text
    text = SPEC.replace(', shape = "cube" }', " }").replace('"color", "shape"', '"shape"')
    ec.fresh_pairs(spec=load(text + "[splits.new]\nsize = 1"))
    assert "new shows the color teal, which train never shows" in caplog.text


def test_a_value_of_after_frames_alone_is_named_on_reading(load, caplog):
    held_out = 'exclude = [{ color = "teal" }]\ntarget = [{ color = "teal" }]'
    load(SPEC.partition("edits =")[0] + f'edits = ["color"]\n{held_out}')
    assert caplog.text.count("train shows the color teal only after an edit") == 1


def test_the_rows_types_list_their_columns(load):
    for spec, kind in [(load(SPEC), PairRow), (ec.Spec.load("clevrtex"), ImageRow)]:
        assert set(features_of(spec)) == set(kind.__annotations__)
    assert list(features_of(EDITCLEVR)) == list(features_of(load(SPEC)))
