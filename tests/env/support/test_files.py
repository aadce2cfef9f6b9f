from pathlib import Path

import pytest

from p13env import InputError
from p13env.support.files import decode_text, decode_unicode, read_unicode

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
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("decode", [decode_text, decode_unicode])
def test_a_workbook_is_no_text(decode):
    with pytest.raises(InputError, match="not a text file"):
        decode(b"PK\3\4\0\0\xe9")


@pytest.mark.parametrize("data", [b"\x81\x20", "cut short".encode("utf-16")[:-1], b"PK\3\4\0\0"])
def test_what_is_no_text_is_refused(data):
    with pytest.raises(InputError, match="not a text file"):
        decode_text(data)
