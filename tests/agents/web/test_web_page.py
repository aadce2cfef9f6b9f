"""`p13 play --web` in Chromium, as a person uses it."""

import contextlib
import re
import subprocess

import pytest
from browser import PHONE, chromium
from helpers import HOSTILE, P13
from playwright.sync_api import expect

import p13agents
from p13agents.heuristics import greedy
from p13agents.web.views import move_view
from p13env import TEST_DEALS, State, solve

PATIENCE = 100_000  # milliseconds, which leave time to compile
SIDEWAYS = {"width": PHONE["height"], "height": PHONE["width"]}
RANK_KEYS = " A23456789TJQK"
# Playwright's own waits poll, which would take most of a game's time.
WAIT_FOR_MOVE = """([count, patience]) => new Promise((resolve, reject) => {
  const check = () => document.body.dataset.movesMade == count && resolve();
  new MutationObserver(check).observe(document.body, { attributes: true });
  setTimeout(() => reject(new Error(document.getElementById("message").textContent)), patience);
  check();
})"""


@contextlib.contextmanager
def server(*flags):
    command = [*P13, "play", "--web", "--no-browser", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = (line for line in process.stdout if "http://127.0.0.1:" in line)
            yield re.search(r"http\S+", next(lines))[0]
        finally:
            process.kill()


@pytest.fixture(scope="module")
def url():
    with server("--deal", "7") as address:
        yield address


@pytest.fixture(scope="module")
def context():
    with chromium() as browser:
        context = browser.new_context(viewport=PHONE, reduced_motion="reduce", has_touch=True)
        context.set_default_timeout(PATIENCE)
        yield context


@pytest.fixture
def page(context):
    """A tab that must fit a phone, raise no error, open no alert, and ask no other host."""
    page, surprises = context.new_page(), []
    page.on("pageerror", lambda error: surprises.append(error))
    page.on("dialog", lambda dialog: surprises.append(dialog.dismiss() or dialog.message))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or surprises.append(r.url))
    # Networks take seconds to load, and play as any other agent does.
    page.route(re.compile("agent=(ppo|best)"), lambda route: route.abort())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.close()
    assert not surprises


def wait_for_move(page, count):
    page.evaluate(WAIT_FOR_MOVE, [count, PATIENCE])


def wait_for_text(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text, timeout=PATIENCE)


def click(page, selector, clicks=1):
    """Click near an element's top, without waiting for it to come to rest."""
    page.locator(selector).click(position={"x": 20, "y": 8}, click_count=clicks, force=True)


def click_card(page, card, clicks=1):
    click(page, f'#felt [data-card="{card}"]', clicks)


def has_focus(page, card):
    return page.evaluate("document.activeElement.dataset.card") == str(card)


def targets_of(move):
    """The selectors of what is clicked or tapped to make a move."""
    cards = [f'#felt [data-card="{card}"]' for card in move["cards"]]
    if move["isDiscard"]:
        return [*cards, "#discard"]
    return [*cards, "#remove"] if move["text"].startswith("remove hand") else cards


def play_by_mouse(page, move):
    for selector in targets_of(move):
        click(page, selector)


def play_by_touch(page, move):
    page.touchscreen.tap(1, 1)  # or two quick taps on one place would be a double tap
    for selector in targets_of(move):
        page.tap(selector, force=True)


def press_until_focused(page, key, card):
    for _ in range(14):
        if has_focus(page, card):
            return
        page.keyboard.press(key)
    pytest.fail(f"{key} never reaches the card")


def play_by_arrows(page, move):
    for card in move["cards"]:
        press_until_focused(page, "ArrowRight", card)
        page.keyboard.press("Enter")
    if move["isDiscard"]:
        page.keyboard.press("d")


def play_by_ranks(page, move):
    for card in move["cards"]:
        page.keyboard.press(RANK_KEYS[card // 4])
        if page.inner_text("#message").startswith("Which"):
            press_until_focused(page, RANK_KEYS[card // 4], card)
            page.keyboard.press("Enter")
    if move["isDiscard"]:
        page.keyboard.press("d")


def play(page, state, actions, *ways):
    """Play from the first move on, in each of the ways in turn."""
    wait_for_move(page, 0)
    for count, action in enumerate(actions, start=1):
        ways[count % len(ways)](page, move_view(state, action))
        state.step(action)
        wait_for_move(page, count)


def greedy_actions(start):
    state, actions = start.copy(), []
    while not state.over:
        actions.append(greedy(state.observation(), state.mask()))
        state.step(actions[-1])
    return actions


def test_a_whole_game_by_mouse(page, url):
    page.goto(url)
    actions = solve(7).actions
    play(page, State(7), actions, play_by_mouse)
    assert page.url == f"{url}?task=classic&deal=7"
    wait_for_text(page, "#message", f"You won, in {len(actions)} moves")
    page.click("#undo")
    wait_for_move(page, len(actions) - 1)
    page.click("#restart")
    wait_for_move(page, 0)
    assert page.locator(".pyramid .card").count() == 28


def test_a_whole_game_by_keyboard_and_its_review(page, url):
    page.goto(f"{url}?task=deck32&deal=1")
    wait_for_move(page, 0)
    page.keyboard.press("c")
    wait_for_text(page, "#chance-kind", "Exact")
    page.get_by_label("Hand 10♠").press("Enter")
    on_partners = page.locator(".partner .chance-tag").all_inner_texts()
    assert sorted(on_partners) == ["95.6%", "97.7%", "97.9%"]
    assert page.inner_text("#discard .chance-tag") == "97.9%"
    page.keyboard.press("c")
    assert page.locator(".chance-tag").count() == 0
    page.keyboard.press("h")
    wait_for_text(page, "#message", "exact chance to win is 97.9%")
    assert page.locator(".card.moving").count() == 2

    state = State(1, task="deck32")
    play(page, state, greedy_actions(state), play_by_arrows, play_by_ranks)
    wait_for_text(page, "#summary", "It was lost at move 13")
    wait_for_text(page, "#agents tr:has-text('fair')", "won in")
    page.locator(".lesson").first.press("Enter")
    assert page.locator(".card.mistake").count() == 1
    page.press("#retry", "Enter")
    wait_for_move(page, 12)


def test_partners_light_up_and_wrong_or_stale_choices_are_explained(page, context, url):
    page.emulate_media(reduced_motion="no-preference", color_scheme="dark")
    page.goto(f"{url}?deal=8")
    state = State(8)
    moves = [move_view(state, action) for action in state.mask().nonzero()[0]]
    first, second = next(move["cards"] for move in moves if len(move["cards"]) == 2)
    partners = {card for move in moves if first in move["cards"] for card in move["cards"]}
    # The pointer is released off the card, as it is when a card glides away from under it.
    page.drag_and_drop(f'#felt [data-card="{first}"]', "#felt .stock")
    lit = {int(card.get_attribute("data-card")) for card in page.locator(".partner").all()}
    assert lit == partners - {first}
    page.locator(".pyramid button:not(.partner, [aria-pressed=true])").first.click()
    wait_for_text(page, "#message", "not 13")

    other_tab = context.new_page()
    other_tab.goto(page.url)
    wait_for_move(other_tab, 0)
    click_card(page, first)
    click_card(page, second, clicks=2)
    wait_for_move(page, 1)
    assert page.locator("[aria-pressed=true]").count() == 0
    click_card(other_tab, first)
    click_card(other_tab, second)
    wait_for_text(other_tab, "#message", "nothing was changed")
    assert other_tab.inner_text("#standing") == "Move 2"
    other_tab.close()


def test_choosing_a_game_and_watching_an_agent(page, url):
    page.goto(f"{url}?watch={HOSTILE[0]}")
    wait_for_text(page, "#message", "No agent '</script><img")
    page.select_option("#task", "memory")
    page.wait_for_url(re.compile("task=memory"))
    page.press("#task", "d")  # the game's key, which the list would take for deck24
    assert page.input_value("#task") == "memory"
    page.fill("#deal", "12")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("task=memory&deal=12"))
    page.click("#show-rules")
    assert "remember them" in page.inner_text("#rules")
    for viewport in (SIDEWAYS, PHONE):
        page.set_viewport_size(viewport)
        assert page.evaluate("rules.scrollHeight <= rules.clientHeight")  # one screen
    page.keyboard.press("Escape")

    page.get_by_label("Watch greedy").click()
    state = State(12, task="memory")
    for count, action in enumerate(greedy_actions(state)[:2], start=1):
        words = move_view(state, action)["text"].split()
        wait_for_text(page, "#message", re.compile(".*".join(["greedy will", *words])))
        page.keyboard.press("n")
        state.step(action)
        wait_for_move(page, count)
    page.go_back()
    wait_for_move(page, 0)


def test_a_recorded_test_outlives_a_reload_and_a_killed_server(page):
    first, second = (State(deal, task="deck24") for deal in TEST_DEALS[:2])
    with server("--task", "deck24", "--games", "2", "--record", "people/01") as address:
        page.goto(f"{address}?deal=7")
        wait_for_text(page, "#message", "plays its own deals")
        assert page.url == address
        assert not any(page.is_visible(each) for each in ("#hint", "#undo", "#deal", "#coach"))
        page.tap("#rules button")  # a test begins with its rules
        play(page, first, greedy_actions(first), play_by_touch)
        page.click("#next-deal")
        play(page, second, greedy_actions(second)[:1], play_by_touch)
        page.reload()
        wait_for_move(page, 1)
    assert len(p13agents.open_result("people/01").games) == 1
    with server("--record", "people/01") as address:
        page.goto(address)
        wait_for_move(page, 1)
        wait_for_text(page, "#progress", "Game 2 of 2")
