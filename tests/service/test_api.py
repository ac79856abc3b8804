"""The HTTP API, as a caller with no `submit` uses it."""

import base64
import io
import json
import re
import tarfile

import jsonschema
import pytest

from hosting import OPERATOR, call, shell_case
from kogen_runner.service.client import write_form

pytestmark = pytest.mark.slow

HELLO = {"script": [{"id": "hello", "reply": {"text": "Hello."}}]}


def post_run(service, token=OPERATOR, **parts):
    form = io.BytesIO()
    kind = write_form(form, {name: lambda f, data=data: f.write(data) for name, data in parts.items()})
    return service.call("/api/runs", form.getvalue(), token, headers={"Content-Type": kind})


def basic(token):
    return {"Authorization": f"Basic {base64.b64encode(f'me:{token}'.encode()).decode()}"}


def test_every_route_but_health_needs_a_token(service):
    paths = service.call("/api/openapi.json").json["paths"]
    routes = [(method.upper(), re.sub(r"{\w+}", "x", path)) for path in paths for method in paths[path]]
    routes += [("GET", path) for path in ("/", "/runs/x", "/projects/x", "/api/openapi.json")]
    assert len(routes) > 20
    for method, path in routes:
        for token in (None, "wrong"):
            assert service.call(path, token=token, method=method).status == (200 if path == "/health" else 401), path


def test_a_browsers_password_only_reads(service):
    assert service.call("/", headers=basic(OPERATOR)).status == 200
    assert service.call("/api/tokens", {"project": "p"}, headers=basic(OPERATOR)).status == 401


def test_a_project_token_reaches_only_its_project_until_it_is_revoked(service):
    made, other = service.call("/api/tokens", {"project": "mine"}).json, service.token("other")
    sent = service.submit({"one": shell_case("false")}, KOGEN_CI_TOKEN=made["token"]).ended(1)
    assert sent.run["project"] == "mine"
    for end in ("", "/events", "/results.jsonl", "/junit.xml", "/report.html", "/evidence/one"):
        path = f"/api/runs/{sent.id}{end}"
        assert (service.call(path, token=made["token"]).status, service.call(path, token=other).status) == (200, 404)
    assert service.call(f"/api/runs/{sent.id}/cancel", b"", other).status == 404
    assert service.call(f"/runs/{sent.id}", token=other).status == 404
    assert service.call("/api/runs", token=other).json == []
    for path in ("/api/runs?project=mine", "/api/projects/mine/history", "/projects/mine", "/api/tokens", "/metrics"):
        assert service.call(path, token=other).status == 403
    assert post_run(service, other, submission=b'{"project": "mine"}', implementation=b"x").status == 403

    assert made["token"].encode() not in service.call("/api/tokens").body
    assert service.call(f"/api/tokens/{made['id']}", method="DELETE").status == 204
    assert service.call("/api/runs", token=made["token"]).status == 401
    assert made["token"] not in service.server.output


def test_a_bare_executable_is_a_submission_and_the_answer_fits_the_description(service):
    wanted = json.dumps({"cases": ["cli-unknown-command"]}).encode()
    answer = post_run(service, submission=wanted, implementation=b"#!/bin/sh\nexit 0\n")
    assert answer.status == 201
    service.call(f"{answer.headers['Location']}/events")
    run, description = service.call(answer.headers["Location"]).json, service.call("/api/openapi.json").json
    assert (run["state"], run["counts"]) == ("finished", {"fail": 1})
    jsonschema.validate(run, {"$ref": "#/components/schemas/Run", "components": description["components"]})
    metrics = service.call("/metrics").body.decode()
    assert re.search(r'kogen_ci_runs{state="finished"} [1-9]', metrics)
    assert "kogen_ci_workers 1.0" in metrics


def test_an_archive_that_leads_outside_is_refused(service):
    with tarfile.open(fileobj=(upload := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo("../kogen"))
    place = post_run(service, submission=b'{"entry": "kogen"}', implementation=upload.getvalue()).headers["Location"]
    assert b"outside its folder" in service.call(f"{place}/events").body
    for path in (f"{place}/report.html", f"{place}/junit.xml", place.removeprefix("/api")):
        assert service.call(path).status == 200


@pytest.mark.parametrize(
    ("parts", "status", "saying"),
    [
        ({"submission": b"{}"}, 400, '"implementation" is missing'),
        ({"implementation": b""}, 400, "is empty"),
        ({"implementation": b"x", "other": b"x"}, 400, "the parts are"),
        ({"implementation": b"x", "submission": b"{"}, 400, "not valid JSON"),
        ({"implementation": b"x", "submission": b'{"tag": []}'}, 400, 'did you mean "tags"'),
        ({"implementation": b"x", "submission": b'{"revision": "a\\u0000"}'}, 400, "revision"),
        ({"implementation": b"x", "submission": b'{"project": "a\\n"}'}, 400, "project"),
        ({"implementation": b"x", "submission": b'{"time_scale": 0}'}, 400, "time_scale"),
        ({"implementation": bytes(2 << 20)}, 413, "2 MiB"),
    ],
)
def test_a_bad_submission_is_refused(service, parts, status, saying):
    answer = post_run(service, **parts)
    assert (answer.status, saying in answer.json["error"]["message"]) == (status, True), answer.body


def test_other_bad_requests_are_refused(service):
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    assert service.call("/api/runs", b"no parts", headers=form).status == 400
    assert service.call("/api/runs", {}).status == 415
    assert service.call("/api/runs?limit=many").status == 400
    assert service.call("/api/runs/a%00").status == 404


def test_a_token_makes_a_session_whose_url_serves_a_client(service):
    mine, other = service.token("mine"), service.token("other")
    session = service.call("/api/sessions", HELLO, mine).json
    reply = call(f"{session['base_url']}/responses", {"model": "m", "stream": True, "input": "Hi"}, "sk-any")
    assert (reply.status, b"Hello." in reply.body) == (200, True)
    discovery = call(f"{session['url']}/.well-known/openid-configuration", token=None).json
    assert discovery["token_endpoint"].startswith(session["url"])

    journal = f"{session['url']}/_fake/requests"
    assert [call(journal, token=token).status for token in (None, other, mine, OPERATOR)] == [401, 401, 200, 200]
    assert [record["step"] for record in call(journal, token=mine).json] == ["hello"]
    assert call(f"{session['base_url']}/responses", {}, headers={"Origin": "https://elsewhere.invalid"}).status == 403
    effect = {"script": [{"reply": {"text": "x"}, "side_effect_sh": "true"}]}
    assert service.call("/api/sessions", effect, mine).status == 403
    assert call(session["url"], token=other, method="DELETE").status == 401
    assert call(session["url"], token=mine, method="DELETE").status == 200
    assert call(journal, token=mine).status == 404
    assert session["id"] not in service.server.output
