"""Spinning a node until a signal, with the context still alive for its last messages."""

from __future__ import annotations

import signal
from collections.abc import Callable
from typing import TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from kcf_ros.entry import on_stop

DELIVERY_SECONDS = 0.05  # DDS needs this long to send a node's last message.

NodeType = TypeVar("NodeType", bound=Node)


def run(
    make_node: Callable[[], NodeType], is_done: Callable[[NodeType], bool] = lambda node: False
) -> NodeType:
    """Spin a node, and return it when it has ended.

    The node needs a timer, since Python sees a signal only when the executor wakes.
    """
    signals: list[int] = []
    on_stop(lambda number, _: signals.append(number))
    try:
        try:
            # rclpy's own handler would shut the context down under a running callback.
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:  # A parameter file can't be parsed.
            raise ValueError(" ".join(str(error).split())) from None
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not signals and not is_done(node):
                executor.spin_once()
        finally:
            node.destroy_node()
    finally:
        # Python restores the default handlers as it exits, and a second Ctrl-C would then kill.
        on_stop(signal.SIG_IGN)
        rclpy.try_shutdown()
    return node
