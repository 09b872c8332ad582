import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from gidgethub.sansio import Event


@pytest.fixture
def received(github, repo):
    """The events that gidgethub accepted as signed."""
    events = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            events.append(Event.from_http(self.headers, body, secret=github.app.webhook_secret))
            self.send_response_only(202)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        github.app.hook_url = f"http://127.0.0.1:{server.server_port}/webhook"
        yield events
        server.shutdown()


@pytest.mark.parametrize("content_type", ["json", "form"])
def test_actions_arrive_signed_and_in_order(github, repo, received, content_type):
    github.app.hook_content_type = content_type
    pull = repo.open_pull("feature", {"a": "1"})
    sha = pull.push({"a": "2"})
    pull.comment("/review", user="bob")
    assert [delivery.status for delivery in github.webhooks.wait()] == [202] * 3
    opened, pushed, commented = (event.data for event in received)
    assert (opened["action"], opened["installation"]["id"]) == ("opened", repo.installation.id)
    assert (pushed["after"], commented["sender"]["login"], "pull_request" in commented["issue"]) == (
        sha,
        "bob",
        True,
    )


def test_a_dropped_delivery_can_be_redelivered_under_its_guid(github, repo, received, as_app):
    with github.webhooks.dropped():
        repo.open_pull("feature", {"a": "1"})
    (lost,) = as_app().ok("GET", "/app/hook/deliveries")
    assert (received, lost["status_code"]) == ([], 0)
    as_app().ok("POST", f"/app/hook/deliveries/{lost['id']}/attempts")
    github.webhooks.wait()
    assert [event.delivery_id for event in received] == [lost["guid"]]


def test_events_need_their_permission_and_a_live_installation(github, repo, pull, received):
    repo.installation.set_permissions(issues=None)
    pull.comment("unheard")
    repo.installation.suspend()
    pull.close()
    assert [each.action for each in github.webhooks.wait()] == ["new_permissions_accepted", "suspend"]


def test_a_payload_can_be_built_without_sending(github, pull):
    delivery = github.webhooks.build("pull_request", pull.payload("opened"))
    assert json.loads(delivery.body)["pull_request"]["head"]["sha"] == pull.head_sha
    assert 20_000 < len(delivery.body) < 30_000
    assert github.webhooks.deliveries == []
