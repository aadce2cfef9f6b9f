from pathlib import Path

import pytest

from p13env import Deal, InputError
from p13env.game.deal import read_deals
from p13env.support.files import decode_text, decode_unicode, read_bytes, read_unicode

SETTINGS = 'seed = 1\r\nout = "runs/Renée’s"\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_path_in_unicode_keeps_its_letters(encoding):
    assert decode_unicode(SETTINGS.encode(encoding)) == SETTINGS


@pytest.mark.parametrize("encoding", ["cp1252", "gb18030", "mac-roman"])
def test_a_path_in_a_code_page_is_refused(encoding):
    Path("run.toml").write_bytes(SETTINGS.encode(encoding))
    with pytest.raises(InputError, match=r"run\.toml: line 2 is not in UTF-8.*save the file"):
        read_unicode("run.toml", limit=1000)


@pytest.mark.parametrize("text", ["5♠\ufe0f 6♥\ufe0f " * 26, "5♠\xa06♥\xa0" * 26, "♠5", "，"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cards_in_unicode_are_never_taken_for_a_code_page(text, encoding):
    assert decode_text(text.encode(encoding)) == (text, None)


@pytest.mark.parametrize("decode", [decode_text, decode_unicode])
def test_a_workbook_is_no_text(decode):
    with pytest.raises(InputError, match="not a text file"):
        decode(b"PK\3\4\0\0\xe9")


@pytest.mark.parametrize("data", [b"\x81\x20", "cut short".encode("utf-16")[:-1], b"PK\3\4\0\0"])
def test_what_is_no_text_is_refused(data):
    with pytest.raises(InputError, match="not a text file"):
        decode_text(data)


def test_a_refusal_says_if_the_encoding_was_a_guess():
    # In Windows-1252, a no-break space and a K are also one character of GB 18030.
    text = f"{Deal.from_seed(1)}\n" + str(Deal.from_seed(1)).replace(" K", "\xa0K", 1)
    Path("deals.txt").write_text(text, "cp1252")
    with pytest.raises(InputError, match=r"deals\.txt: line 2: .*read as GB 18030.*in UTF-8"):
        read_deals("deals.txt")

    Path("deals.txt").write_text(f"{text} X", "utf-8")
    with pytest.raises(InputError, match=r"'X' is not a card[^.]*$"):
        read_deals("deals.txt")


def test_a_folder_is_called_a_folder_whichever_error_opening_it_gives(monkeypatch):
    def refuse_as_windows_does(path, mode):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse_as_windows_does)
        with pytest.raises(InputError, match="is a folder"):
            read_bytes(".", limit=1000)
