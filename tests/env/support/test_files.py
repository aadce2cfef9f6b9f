import pytest

from p13env import InputError
from p13env.support.files import decode_text


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Müller", "cp1252"), ("Renée", "cp1252"), ("größe", "cp1252"), ("我的模型", "gb18030")],
)
def test_a_name_in_a_spreadsheets_code_page_keeps_its_letters(name, encoding):
    text = f"agent,steps\r\n{name},5\r\n"
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("data", [b"\x81\x20", "cut short".encode("utf-16")[:-1], b"PK\3\4\0\0"])
def test_what_is_no_text_is_refused(data):
    with pytest.raises(InputError, match="not a text file"):
        decode_text(data)
