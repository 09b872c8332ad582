"""Fixtures for the folders whose tests act as an agent."""

import pytest

from tests.support.agents import KeyHolder


@pytest.fixture
def agent(stack, repo):
    """Its key covers `repo` alone, which is therefore its default."""
    return KeyHolder(stack, repo)


@pytest.fixture
def person(stack):
    return KeyHolder(stack, role="admin")


@pytest.fixture
def no_bot(stack):
    """No webhook arrives, so every request that GitHub sees is a tool's."""
    with stack.github.webhooks.dropped():
        yield
