"""Amendments to the services that rclpy makes for a node."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.node import Node

Answer = Callable[[Any, Any], Any]


def intercept(node: Node, kind: type, handle: Callable[[Answer, Any, Any], Any]) -> None:
    """Send a service's requests to `handle`, with rclpy's own callback as its first argument."""
    (service,) = (service for service in node.services if service.srv_type is kind)
    service.callback = functools.partial(handle, service.callback)


def refuse_impossible_transitions(node: Node) -> None:
    """Answer a request for an impossible transition, to which rclpy would raise and never reply."""

    def change_state(answer: Answer, request: Any, response: Any) -> Any:
        try:
            return answer(request, response)
        except RuntimeError:
            node.get_logger().warning(
                f"lifecycle transition {request.transition.id} is impossible in this state"
            )
            response.success = False
            return response

    intercept(node, ChangeState, change_state)
