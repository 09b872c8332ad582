"""Credentials are replaced under a running service, in the documented order, and no event is lost."""

import itertools

from pullgate.github.connector import Connector
from pullgate.settings import Settings
from pullgate.settings_source import SettingsSource
from tests.support.console import Visitor
from tests.support.stack import wait_for


def reviewer(stack):
    """Each call shows that a webhook is taken, and that the worker gets a new token with its key."""
    repo, numbers = stack.github.create_repository("acme/shop"), itertools.count()

    def still_reviews():
        stack.github.expire_tokens()
        pull = repo.open_pull(f"change-{next(numbers)}", {"a.txt": f"{next(numbers)}\n"})
        stack.settle()
        assert pull.status().state == "success"

    return still_reviews


def test_the_secret_and_the_key_are_rotated_in_the_console(start_stack, own_github, tmp_path):
    app, data_dir = own_github.app, tmp_path / "data"
    saved = {"webhook_secret": app.webhook_secret, "private_key": app.private_key}
    SettingsSource({"PULLGATE_DATA_DIR": str(data_dir)}).save(**saved)
    stack = start_stack(data_dir=data_dir, **dict.fromkeys(saved))
    stack.data_dir = data_dir
    operator, still_reviews = Visitor(stack).as_operator(), reviewer(stack)
    still_reviews()

    operator.send_form("/settings", webhook_secret="the new one", private_key=app.generate_key())
    still_reviews()
    signed_before = own_github.webhooks.build("ping", {"zen": "Old"})
    app.webhook_secret = "the new one"
    del app.keys[0]
    still_reviews()
    operator.send_form("/settings", forget_previous="yes")
    still_reviews()

    assert {delivery.status for delivery in own_github.webhooks.deliveries} == {202}
    assert (
        stack.http.post("/webhook", content=signed_before.body, headers=signed_before.headers).status_code
        == 401
    )

    whole = (data_dir / "settings.json").read_text()
    (data_dir / "settings.json").write_text(whole[:100])
    still_reviews()
    wait_for(lambda: "The earlier settings stay in effect" in stack.log)


async def test_a_key_file_is_replaced_without_a_restart(own_github, tmp_path):
    app, file = own_github.app, tmp_path / "app.pem"
    file.write_text(app.private_key)
    settings = Settings(app_id=str(app.id), private_key_file=str(file), github_api_url=own_github.api_url)
    async with Connector(settings) as connector:
        await connector.as_app().get("/app")
        file.write_text(app.generate_key())
        del app.keys[0]
        assert (await connector.as_app().get("/app"))["id"] == app.id
