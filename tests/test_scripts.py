"""The scripts beside the package."""

import json

import pytest
from support import ROOT

FOLDERS = ("baselines", "benchmarks", "builder", "render")
LIBRARIES = ("settings.py", "measuring.py", "synthetic_slots.py")  # imported, and never run


def list_scripts():
    scripts = []
    for folder in FOLDERS:
        for path in sorted((ROOT / folder).glob("*.py")):
            if path.name not in LIBRARIES:
                scripts.append(f"{folder}/{path.name}")
    return scripts


@pytest.mark.parametrize("script", list_scripts())
def test_help_is_given_before_any_work(run_script, script, capsys):
    with pytest.raises(SystemExit, match="0"):
        run_script(script, "--help")
    assert capsys.readouterr().out.startswith("usage:")


def test_the_scene_script_draws_its_example(run_script, tmp_path):
    run_script("render/render_scene.py", ROOT / "render/scene.json", "scene.png", "fast")
    assert (tmp_path / "scene.png").stat().st_size > 10_000


def test_an_unknown_colour_in_a_scene_is_named(run_script, tmp_path, capsys):
    objects = json.loads((ROOT / "render/scene.json").read_bytes())
    objects[1]["color"] = "pink"
    (tmp_path / "scene.json").write_text(json.dumps(objects))
    with pytest.raises(SystemExit, match="1"):
        run_script("render/render_scene.py", "scene.json", "scene.png", "fast")
    assert "object 1: unknown color 'pink'" in capsys.readouterr().err
