"""The served dashboard, in a browser with no connection; and its limits."""

import base64
import http.client
import json
import re
from contextvars import copy_context
from urllib.parse import urlsplit

import psutil
import pytest
from browsing import SCRIPT, drawn, fill, press, served, wait_for_plot
from helpers import coded, command, worded
from playwright.sync_api import expect

import workbench as wb
from widgets import Launcher
from widgets.dashboard import Dashboard
from widgets.parts import upload, visit
from widgets.parts.source import source_of


@pytest.fixture(scope="module")
def run():
    people = [{"group": group, "description": f"a {group} {SCRIPT}"} for group in ("Democrat", "Republican")]
    plan = [wb.interventions.Broadcast(f"Read this {SCRIPT}", at=8)]
    small = {"evaluation.bank": 32, "evaluation.draws": 200}
    return wb.simulate(worded(scenario__personas=people, scenario__interventions=plan, **small))


@pytest.fixture(scope="module")
def address(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    wb.save(run, folder / "run.nc")
    with served(folder, folder / "run.nc") as address:
        yield address
    assert "/widgets/" not in (folder / "server.log").read_text()  # No traceback of ours.


def get(address, path):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, response.read()


def moderates(run, step):
    return float((run["opinion"][0, step][run["group"] == "Democrat"] == 4).mean())


def test_a_story_crosses_the_network_and_a_visitor_corrects_it(tmp_path, page):
    rumour = wb.interventions.Plant("rumour", f"They say {SCRIPT}", at=1)
    told = wb.simulate(coded(scenario__interventions=[rumour]))
    wb.save(told, tmp_path / "run.nc")
    with served(tmp_path, tmp_path / "run.nc") as address:
        page.goto(f"{address}?step=6")
        expect(page.get_by_role("heading", name=f"have seen “{rumour.text}”")).to_be_visible()
        believers = drawn(page, "Who told whom of “rumour” at step 6", "x")[2]
        assert len(believers) == told["story_belief"][0, 6].sum()
        wait_for_plot(page, "Wordings of “rumour”")
        page.get_by_text("What if?", exact=True).first.click()
        page.get_by_label("Intervention", exact=True).select_option("Correct a story")
        expect(page.get_by_label("Text", exact=True)).to_have_value("Officials counted every ballot.")
        press(page, "Fork")
        expect(page.get_by_text("the share who believe “rumour” changes by -0.")).to_be_visible()


def test_visitors_have_their_own_views_which_the_url_holds(address, run, page, new_page):
    other = new_page()
    page.goto(f"{address}?step=4&agent=7")
    other.goto(f"{address}?search=read+THIS")
    expect(other.get_by_text("1 matching posts by step 10")).to_be_visible()
    expect(other.locator(".post", has_text=f"Read this {SCRIPT}").first).to_be_visible()
    expect(page.get_by_text(f"Agent 7: {run['persona'].values[7]}")).to_be_visible()
    page.locator(".noUi-handle").press("ArrowRight")
    assert drawn(page, "Answers at step 5", "right")[0][3] == pytest.approx(moderates(run, 5))
    assert drawn(other, "Answers at step 10", "right")[0][3] == pytest.approx(moderates(run, 10))

    fill(page, "Agent (or click one in the network)", 9999)
    expect(page.get_by_text("Pick an agent from 0 to 119")).to_be_visible()
    fill(page, "Agent (or click one in the network)", 7)
    expect(page.get_by_text("Agent 7:")).to_be_visible()
    page.mouse.click(950, 380)  # In the network.
    page.wait_for_url(lambda url: "step=5" in url and "agent=7" not in url)
    person = page.get_by_role("heading", name="Agent").inner_text()
    other.goto(page.url)
    expect(other.get_by_role("heading", name="Agent")).to_have_text(person)
    wait_for_plot(other, "Answers at step 5")
    with other.expect_download() as download:
        press(other, "SVG")
    assert "Answers at step 5" in download.value.path().read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_visitor_launches_stops_forks_uploads_and_fits(address, page, survey_file):
    page.goto(f"{address}?view=run")
    fill(page, "Agents", 5000)
    press(page, "Run")
    expect(page.get_by_text("This server runs up to 2,000 agents")).to_be_visible()
    fill(page, "Agents", 20)
    fill(page, "Steps", 500)
    page.get_by_role("combobox").last.select_option(label="The run")
    fill(page, "Replicates", 25)
    press(page, "Run")
    expect(page.get_by_text(re.compile(r"Replicate ([2-9]|1.) of 25"))).to_be_visible()
    press(page, "Stop")
    expect(page.get_by_text("Stopped after")).to_be_visible()

    press(page, "What if?")
    page.get_by_label("Intervention").select_option(label="Broadcast a message")
    fill(page, "Message", SCRIPT)
    fill(page, "Pairs", 2)
    press(page, "Fork")
    expect(page.get_by_text(f"(message: {SCRIPT}")).to_be_visible()
    press(page, "Show code")
    expect(page.locator("pre")).to_contain_text(SCRIPT)

    press(page, "Test against history")
    page.get_by_label("Or upload your survey").set_input_files(survey_file)
    page.get_by_label("Group column").select_option(label=f"side {SCRIPT}")
    page.get_by_label("Answer column").select_option(label="view")
    press(page, "Read the file")
    expect(page.locator(".problem")).to_contain_text(re.compile("98.*the Missing field"))
    fill(page, "Missing", 98)
    press(page, "Read the file")
    expect(page.get_by_text(f"left {SCRIPT}")).to_be_visible()
    press(page, "Fit")
    expect(page.get_by_text("Fitted.")).to_be_visible()


def test_a_served_fit_follows_its_prior_sliders(fit, page, tmp_path):
    wb.save(fit, tmp_path / "fit.nc")
    with served(tmp_path, tmp_path / "fit.nc") as address:
        page.goto(address)
        before = drawn(page, "Mean answer", "y")
        page.locator(".noUi-handle").first.press("ArrowRight")
        page.wait_for_url(lambda url: "priors=" in url)
        expect(page.get_by_text("Updated for the new prior.")).to_be_visible()
        assert (after := drawn(page, "Mean answer", "y"))[1] != before[1]
        page.goto(page.url)
        assert drawn(page, "Mean answer", "y")[1] == after[1]


def test_it_listens_on_loopback_and_serves_no_files(address):
    port = urlsplit(address).port
    assert {c.laddr.ip for c in psutil.net_connections() if c.status == "LISTEN" and c.laddr.port == port} == {
        "127.0.0.1"
    }
    for path in (
        "/run.nc",
        "/pyproject.toml",
        "/static/../pyproject.toml",
        "/static/extensions/panel/../../__init__.py",
    ):
        assert get(address, path)[0] in (403, 404)


def test_a_password_keeps_others_out(page, tmp_path):
    (tmp_path / "users.json").write_text('{"class": "open sesame"}')
    with served(tmp_path, "echo-chamber", "model.mind=coded", f"--password-file={tmp_path / 'users.json'}") as address:
        assert get(address, "/")[0] == 302
        page.goto(address)
        for password in ("wrong", "open sesame"):
            expect(page.get_by_text("Where do you stand")).to_have_count(0)
            page.locator("[name=username]").fill("class")
            page.locator("[name=password]").fill(password)
            page.keyboard.press("Enter")
            page.wait_for_load_state()
        expect(page.get_by_text("Where do you stand")).to_be_visible()


def test_opening_wider_needs_the_address_that_visitors_type():
    result = command("serve", "echo-chamber", "--address=0.0.0.0")
    assert result.returncode == 2
    assert "--origin" in result.stderr


def dashboard(query):
    return Dashboard(source_of(wb.simulate(coded())), query, lambda search: None)


@pytest.mark.parametrize(
    "settings",
    [
        {"scenario.topic": "mine.yaml"},
        {"model.language": "mine.gguf"},
        {"simulator.workers": 9},
        {"scenario.agents": "9"},
        [],
    ],
    ids=str,
)
def test_a_link_cannot_ask_for_what_the_form_does_not_offer(settings):
    launcher = dashboard(f"view=run&settings={json.dumps(settings)}")._views["run"]
    assert "The link" in launcher._console.status.object
    assert launcher._form.changes == {}


def test_a_visitor_has_one_job_at_a_time_for_a_limited_time(monkeypatch):
    monkeypatch.setattr(visit, "MAX_SECONDS", 0.3)

    def launchers():
        visit.current.set(visit.Visit(live=False))
        return [Launcher(coded(scenario__agents=4, simulator__steps=500, simulator__replicates=100)) for _ in range(2)]

    first, second = copy_context().run(launchers)
    first.start()
    with pytest.raises(wb.WorkbenchError, match="another view"):
        second.start()
    assert first.wait().sizes["replicate"] < 100
    assert "stops a job after" in first._console.status.object
    assert second.wait().sizes["step"] > 1


def test_an_upload_stays_in_its_own_folder_and_within_its_limits():
    uploading = upload.Upload(lambda: None)

    def send(name, size=1):
        uploading.picker.piece = {
            "name": name,
            "size": size,
            "start": 0,
            "last": True,
            "content": base64.b64encode(b"a"),
        }
        return uploading.take_piece()

    path = send("../../poll.csv")
    assert str(path.resolve().parent) == uploading._folder.name
    for name, size, cause in (("run.nc", 1, "one of .csv"), ("poll.csv", upload.MAX_BYTES + 1, "over 50 MiB")):
        with pytest.raises(wb.WorkbenchError, match=cause):
            send(name, size)
    uploading.discard()
    assert not path.exists()


def test_a_visitor_asks_and_pretests(address, page, tmp_path):
    page.goto(f"{address}?view=ask")
    press(page, "Ask")
    expect(page.get_by_text("This is a prediction about people")).to_be_visible()
    police = wb.Question("How much do you trust the police?", ["not at all", "a little", "a lot"])
    poll = wb.ask(wb.respondents(), {"q": police}, totals={"q": [0.2, 0.5, 0.3]})
    assert drawn(page, "Predicted: How much", "x")[0] == pytest.approx(100 * poll.crosstab("q").iloc[0].to_numpy())
    fill(page, "Known totals", "0.2 0.5 0.9")
    expect(page.get_by_text("The form has changed since")).to_be_visible()
    press(page, "Pretest")
    expect(page.get_by_text("sum to 1.6")).to_be_visible()
    fill(page, "Known totals", "")
    fill(page, "Conditions", f"control:\n{SCRIPT}: Police officers pulled a family from a burning house last night.")
    fill(page, "Pilot", f"control: 1 2 2\n{SCRIPT}: 3 2 3")
    press(page, "Pretest")
    expect(page.get_by_text("from the pilot's 6 people")).to_be_visible()
    expect(page.get_by_role("cell", name=SCRIPT).first).to_be_visible()
    with page.expect_download() as download:
        press(page, "Table as CSV")
    assert "prediction about people" in download.value.path().read_text("utf-8-sig")
    press(page, "Show code")
    found = {}
    exec(page.locator("pre").inner_text(), found)
    assert found["test"].pilot.tolist() == [[1, 2, 0], [0, 1, 2]]


def test_a_visitor_finds_a_history_fits_it_and_looks_ahead(page, tmp_path):
    with served(tmp_path, "echo-chamber", "model.mind=coded") as address:
        page.goto(f"{address}?view=calibrate")
        page.get_by_label("Search").press_sequentially("belief god")
        page.get_by_label("History (1 found)").select_option(label="gss-god: Belief in God")
        expect(page.get_by_text("Belief in God (god)")).to_be_visible()
        page.get_by_role("checkbox").first.check()
        page.wait_for_url(lambda url: "learned=yes" in url)
        press(page, "Fit")
        expect(page.get_by_text(re.compile("From 1988 to 20.., the mean answer.*stay hidden"))).to_be_visible()
        fill(page, "Forecast until", 1995)
        press(page, "Forecast")
        expect(page.locator(".problem")).to_contain_text("until=1995 is not after")
        fill(page, "Forecast until", 2020)
        press(page, "Forecast")
        assert max(max(times) for times in drawn(page, "Belief in God", "x")) == 2020
        press(page, "Show code")
        expect(page.locator("pre")).to_contain_text("fit.predict(until=2020")
