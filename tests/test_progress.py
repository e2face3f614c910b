import pytest

from editclevr_hf.progress import progress_bar


@pytest.mark.parametrize(
    ("value", "shown"), [("1", False), ("True", False), ("0", True), ("", True)]
)
def test_tqdm_disable_silences_the_bars(monkeypatch, capsys, value, shown):
    monkeypatch.setenv("TQDM_DISABLE", value)
    with progress_bar("Counting", 2, "things") as bar:
        bar.update()
    assert ("Counting" in capsys.readouterr().err) == shown
