"""Where `p13 gif` writes."""

from pathlib import Path


def test_a_gif_replaces_no_file(p13):
    Path("game.gif").write_text("mine")
    assert "earlier-1" in p13("gif", "greedy", "--deal", 1).err
    assert (
        Path("earlier-1/game.gif").read_text("utf-8") == "mine"
        and Path("game.gif").stat().st_size > 999
    )
