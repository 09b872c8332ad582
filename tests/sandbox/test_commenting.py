"""A visitor comments and replies through the forms on a pull request's page."""

import re

import httpx


def test_the_forms_comment_and_reply_under_the_name_given(own_github):
    pull = own_github.create_repository("acme/shop").open_pull("feature", {"a.py": "x = 1\n"})
    thread = pull.comment_on_line("a.py", 1, "Why?", user="carol").thread
    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        comment, reply = re.findall(r'<form[^>]* action="([^"]+)"', browser.get(pull.html_url).text)
        browser.post(comment, data={"body": "/pullgate review", "user": "alice"})
        page = browser.post(reply, data={"body": "<script>because</script>", "user": "bob"})

    assert [(each.user.login, each.body) for each in pull.comments] == [("alice", "/pullgate review")]
    assert [each.user.login for each in thread.comments] == ["carol", "bob"]
    assert "because" in page.text and "<script>" not in page.text
