"""One line an event on stdout, the libraries' warnings included."""

import logging
import sys

import structlog
from structlog.typing import Processor


def configure(log_format: str) -> None:
    shared: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    text = structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"], bool_as_flag=False)
    renderer = structlog.processors.JSONRenderer() if log_format == "json" else text
    structlog.configure([*shared, renderer], logger_factory=structlog.WriteLoggerFactory())
    handler = logging.StreamHandler(sys.stdout)
    handler.setLevel(logging.WARNING)
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=shared))
    logging.getLogger().handlers = logging.getLogger("dbos").handlers = [handler]
    logging.getLogger("dbos").propagate = False
