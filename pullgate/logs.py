"""Writes structured logs to stderr with secrets masked: JSON lines, or plain text on a terminal."""

import logging
import sys
from datetime import UTC, datetime
from functools import lru_cache

import msgspec
import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from pullgate.analysis.secrets import mask
from pullgate.settings_source import load_settings

# The same few messages are logged for every request.
_masked = lru_cache(64)(mask)


def configure_logs(level: str | None = None) -> None:
    """Send this process's logs, and its libraries' warnings, to stderr. `level` overrides the setting."""
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        _add_timestamp,
        structlog.processors.format_exc_info,
        _mask_secrets,
    ]
    render: Processor = _json
    if sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer(
            repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
        )
    structlog.configure(
        processors=[*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(level or load_settings().log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=shared))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)


def _add_timestamp(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    # msgspec writes ISO 8601 in a quarter of the time that structlog's TimeStamper takes.
    event["timestamp"] = msgspec.to_builtins(datetime.now(UTC))
    return event


def _mask_secrets(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    for name in ("event", "cause", "exception"):
        if name in event:
            event[name] = _masked(str(event[name]))
    return event


def _json(_: WrappedLogger, __: str, event: EventDict) -> str:
    return msgspec.json.encode(event, enc_hook=str).decode()
