"""A local GitHub for the demo, tests and benchmarks."""

from pullgate_sandbox.errors import Refusal
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.sandbox import Sandbox
from pullgate_sandbox.server.routing import Reply

__all__ = ["PullRequest", "Refusal", "Reply", "Repository", "Sandbox"]
