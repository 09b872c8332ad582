import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

from pullgate.agents.tools.catalogue import REMOTE
from tests.support.agents import KeyHolder


def test_the_catalogue_and_the_envelope(stack, agent):
    listed = agent.send("GET", "/api/tools").json()["result"]
    assert [each["name"] for each in listed] == list(REMOTE)
    merge = next(each for each in listed if each["name"] == "pr_merge")
    assert (merge["action"], merge["input_schema"]["required"]) == ("pr.merge", ["pr"])
    for response, status in [
        (stack.http.get("/api/tools"), 401),
        (stack.http.get("/api/tools", headers={"authorization": "Bearer nonsense"}), 401),
        (agent.send("GET", "/api/nothing"), 404),
        (agent.send("GET", "/api/approvals", state="odd"), 422),
        (stack.http.post("/api/tools/gh_repo", content=b"[" * 100_000, headers=agent.headers), 422),
        (stack.http.post("/api/tools/gh_repo", content=b'{"repo": "\xff"}', headers=agent.headers), 422),
        (stack.http.post("/api/tools/gh_repo", content=b" " * (9 << 20), headers=agent.headers), 413),
    ]:
        assert response.status_code == status
        assert response.json().keys() == {"ok", "error", "rate_limit"}


@pytest.mark.timeout(600)
def test_schemathesis_finds_no_server_error_and_no_reply_off_the_schema(stack, repo, no_bot):
    repo.open_pull("feature", {"a.txt": "a\n"})
    holder = KeyHolder(stack, repo, role="admin")
    schema = schemathesis.openapi.from_url(f"{stack.url}/openapi.json")
    schema.validate()
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) > len(REMOTE)
    quick = settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=12,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )

    def check(case):
        # A random repository would stop nearly every call at the key's scope.
        if isinstance(case.body, dict):
            case.body.pop("repo", None)
            case.body |= {name: 1 for name in ("pr", "number") if name in case.body}
            # No check ever reports here, so gh_checks would sit out the whole of a random wait.
            if isinstance(case.body.get("wait"), int | float):
                case.body["wait"] = min(case.body["wait"], 0.01)
        response = case.call(headers=holder.headers)
        assert response.status_code < 500, response.text
        case.operation.validate_response(response)

    for operation in operations:
        modes = schemathesis.GenerationMode
        cases = operation.as_strategy(modes.POSITIVE)
        if operation.body:
            cases |= operation.as_strategy(modes.NEGATIVE)
        quick(given(case=cases)(check))()
    assert stack.github.requests.writes == []
