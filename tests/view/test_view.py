import json
import shutil
import socket
from dataclasses import replace
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest

from orchardeye import OrchardeyeError, Picker
from orchardeye.robot.sim.canopy import Canopy
from orchardeye.robot.sim.render import render
from orchardeye.robot.sim.sensor import Sensor, kinect
from orchardeye.robot.view import LiveView, server
from orchardeye.robot.view.access import Access

ANY_PORT = "127.0.0.1:0"
TOKEN = "a token & more"
HOSTILE = "<img src=x onerror=alert(1)>"
QUIET_CHROMIUM = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]  # fmt: skip


@pytest.fixture(scope="module")
def shown():
    pose = np.eye(4)
    pose[0, 3] = 0.4
    frame, truth = render(Canopy(seed=1), Sensor(camera=kinect(width=960)), pose, time_s=0)
    scene = Picker(crop="apple", detections={}).locate(frame, truth.detections(masks=True))
    return frame, replace(scene, age_s=0.031, dropped=4), truth


def get(url, **headers):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, headers=headers)) as response:
            return response.status, response.read()
    except HTTPError as error:
        return error.code, error.read()


def test_the_map_and_targets_are_where_the_fruit_are(shown):
    frame, scene, truth = shown
    with LiveView(ANY_PORT) as view:
        assert get(f"{view.url}scene")[0] == 204
        view.show(frame, scene)
        fruits = json.loads(get(f"{view.url}scene")[1])["fruits"]
    assert [fruit["id"] for fruit in fruits] == [fruit.id for fruit in scene.fruits]
    assert fruits[0]["pickable"]
    for fruit in fruits[: len(scene.pickable)]:
        assert np.linalg.norm(truth.center_m[:, ::2] - fruit["map_m"], axis=1).min() < 0.02
        box = np.reshape(fruit["box_xyxy"], (2, 2))
        for point in fruit["target_px"], np.reshape(fruit["outlines"][0], (-1, 2)).mean(axis=0):
            assert np.linalg.norm(point - box.mean(axis=0)) < np.ptp(box, axis=0).max()


@pytest.mark.parametrize("depth_layer", [False, True])
def test_a_frame_with_no_depth_and_no_fruit_is_drawn(shown, depth_layer):
    frame = replace(shown[0], depth=shown[0].depth * 0)
    scene = Picker(detections={}).locate(frame, shown[2][:0].detections())
    content = server.snapshot(frame, scene, depth_layer)
    assert content["fruits"] == content["surfaces_cm"] == []


def test_nothing_is_drawn_for_nobody_and_once_for_everybody(shown, monkeypatch):
    drawn = []
    monkeypatch.setattr(server, "snapshot", lambda *_: drawn.append(1) or {"pad": "x" * 10**7})
    with LiveView(ANY_PORT) as view:
        for _ in range(100):
            view.show(*shown[:2])
        assert not drawn
        with socket.create_connection(("127.0.0.1", urlsplit(view.url).port)) as never_reads:
            never_reads.sendall(b"GET /scene HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert [get(f"{view.url}scene")[0] for _ in range(3)] == [200] * 3
    assert len(drawn) == 1


def test_a_token_guards_every_path(shown):
    with LiveView(ANY_PORT, TOKEN) as view:
        view.show(*shown[:2])
        root, query = view.url.split("?")
        for path in "", "scene":
            assert get(f"{root}{path}?{query}")[0] == 200
            assert get(f"{root}{path}")[0] == get(f"{root}{path}?token=%C3%A9")[0] == 403


def test_without_a_token_only_loopback_names_are_served():
    with LiveView(ANY_PORT) as view:
        assert get(view.url, Host="localhost:1")[0] == 200
        assert get(view.url, Host="127.0.0.1.example.org")[0] == 403


@pytest.mark.parametrize(
    ("address", "guarded"),
    [("9000", False), ("[::1]:80", False), ("0.0.0.0", True), ("[::]:80", True), ("robot:1", True)],
)
def test_any_address_but_loopback_gets_a_token(address, guarded):
    access = Access(address, "")
    assert access.admits("localhost", "") != guarded
    assert ("?token=" in access.url) == guarded


def test_mistakes_are_named():
    with pytest.raises(OrchardeyeError, match="at least 12"):
        LiveView(token="1234")
    with pytest.raises(OrchardeyeError, match="not an address"):
        LiveView("127.0.0.1:port")
    with LiveView(ANY_PORT) as view, pytest.raises(OrchardeyeError, match="in use"):
        LiveView(urlsplit(view.url).netloc).__enter__()


def test_the_page_on_a_phone(shown):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    from playwright.sync_api import expect, sync_playwright

    frame, scene, _ = shown
    refused = replace(scene.fruits[-1], pickable=False, reason=HOSTILE)
    scene = replace(scene, fruits=[*scene.fruits[:-1], refused])
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        page = browser.new_page(viewport={"width": 360, "height": 740}, has_touch=True)
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        with LiveView(ANY_PORT, TOKEN) as view:
            page.goto(view.url)
            expect(page.locator("#state")).to_have_text("Waiting for frames")
            view.show(frame, scene)
            expect(page.locator("#latency")).to_have_text("31 ms")
            expect(page.locator("#detail")).to_contain_text(f"apple {scene.fruits[0].id}: pickable")
            expect(page.locator("#targets button")).to_have_count(len(scene.pickable))
            assert page.evaluate("document.documentElement.scrollWidth") == 360

            x, y = refused.center_px * 360 / 960
            page.locator("#picture").tap(position={"x": x, "y": y})
            expect(page.locator("#detail")).to_contain_text(f"{refused.id}: {HOSTILE}")
            expect(page.locator("#refused")).to_contain_text(HOSTILE)

            pixels = "document.getElementById('picture').toDataURL()"
            in_color = page.evaluate(pixels)
            page.get_by_role("button", name="Depth").tap()
            expect(page.locator("#scale")).to_be_visible()
            assert page.evaluate(pixels) != in_color
            expect(page.locator("#state")).to_contain_text("No frame for")
            assert problems == []
        expect(page.locator("#state")).to_have_text("No connection")
