"""The lock on an output keeps other writers out, and leaves nothing behind."""

import time
from concurrent.futures import ThreadPoolExecutor

from editclevr_hf.files import exclusive


def test_writers_take_turns_and_leave_no_lock_file(tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("0")

    def count(_):
        with exclusive(counter):
            with exclusive(counter):
                seen = int(counter.read_text())
            time.sleep(0.01)  # the outer lock must still hold
            counter.write_text(str(seen + 1))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count, range(40)))
    assert counter.read_text() == "40"
    assert list(tmp_path.iterdir()) == [counter]
