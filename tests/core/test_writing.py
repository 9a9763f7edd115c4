import pytest

from orchardeye import OrchardeyeError
from orchardeye.core.writing import new_folder, staged


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    target = tmp_path / "result.json"
    target.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), staged(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_folder_appears_whole_and_only_once(tmp_path):
    with new_folder(tmp_path / "set") as draft:
        (draft / "a").touch()
        assert not (tmp_path / "set").exists()
    assert (tmp_path / "set" / "a").exists()
    with pytest.raises(OrchardeyeError, match="not empty"), new_folder(tmp_path / "set"):
        pass
