import json
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from prefdb.demo.drivers import NAMES
from prefdb.errors import PrefdbError
from tests.conftest import run

QUICK = ("--clusters", 3, "--iterations", 600, "--road-rounds", 12, "--no-safeguards")
HOSTILE = "</script><img src=x onerror=\"document.title='run'\">{{ 7 * 7 }} & 'é"


def layers(path):
    return json.loads(re.search(r'id="layers"[^>]*>(.*?)</script>', path.read_text())[1])


@pytest.fixture(scope="module")
def reported(fleet_db, new_database):
    with new_database(fleet_db) as db:
        with db.connect() as conn:
            conn.execute("UPDATE arc SET name = %s", [HOSTILE])
            conn.execute("UPDATE trip SET driver = %s WHERE driver = 'anna'", [HOSTILE])
            conn.execute("DELETE FROM trip WHERE id % 6 > 0")
        run(db, "evaluate", *QUICK)
        yield db


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is absent")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


def test_no_person_is_shown_unless_asked(reported, new_database, tmp_path):
    path = tmp_path / "report.html"
    assert run(reported, "report", "-o", path)["single_trips"] == 0
    assert not layers(path)["trips"] and layers(path)["driven"]
    assert not any(
        re.search(rf"\b{name}\b", re.sub(r'base64,[^"]*|id="layers".*', "", path.read_text())) for name in NAMES
    )
    run(reported, "report", "-o", path, "--driver", "ben", "--trips", 2)
    assert [trip["label"].split(",")[0] for trip in layers(path)["trips"]] == ["ben", "ben"]
    with pytest.raises(PrefdbError, match="no matched trips"):
        run(reported, "report", "-o", path, "--driver", "nobody")

    with new_database(reported) as db, db.connect() as conn:
        conn.execute("UPDATE trip SET driver = 'ben'; SELECT publish_model(model_id) FROM _published")
        run(db, "report", "-o", path)
    assert [name for name, lines in layers(path).items() if lines] == ["base", "compared"]


def test_an_unfinished_database_gets_the_next_step(db, reported, new_database, tmp_path):
    path = tmp_path / "report.html"
    run(db, "report", "-o", path)
    assert "prefdb import osm" in path.read_text()
    with new_database(reported) as copy, copy.connect() as conn:
        conn.execute("DELETE FROM model; DELETE FROM experiment; DELETE FROM trip")
        run(copy, "report", "-o", path)
    assert all(f"prefdb {step}" in path.read_text() for step in ("train", "evaluate", "import trips"))


def test_it_works_in_a_browser_with_no_network(reported, browser, tmp_path):
    path = tmp_path / "report.html"
    run(reported, "report", "-o", path, "--driver", HOSTILE)
    page, problems, requests = browser.new_context(offline=True).new_page(), [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    pictures = set()

    def changed():
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        picture = page.evaluate("document.querySelector('canvas').toDataURL()")
        assert picture not in pictures
        pictures.add(picture)

    changed()
    scale = page.inner_text("#scale")
    for button in ("Favoured and shunned", "Road usage", "Zoom in", "Single trips"):
        page.get_by_role("button", name=button).click()
        changed()
        assert button != "Zoom in" or page.inner_text("#scale") != scale
    page.select_option("select", index=1)
    changed()
    page.get_by_role("checkbox").first.uncheck()
    changed()
    page.locator("canvas").hover()
    page.mouse.down()
    page.mouse.move(300, 400)
    page.mouse.up()
    changed()

    assert page.locator("#preferences .matrix tbody tr").count() == 4
    assert page.locator("#scorecard .bar").count() == 6
    assert page.locator("#curves polyline").count() and page.locator("#trips line.mark").count() == 2
    surfaces = page.evaluate("[...document.images].map((image) => image.naturalWidth && image.src)")
    assert len(surfaces) == 3 and all(surfaces) and surfaces[0] != surfaces[1]
    assert HOSTILE in page.inner_text("#roads") and HOSTILE in page.inner_text("select")
    assert not problems and [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
