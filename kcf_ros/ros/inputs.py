"""A subscription that follows its publishers' QoS and type."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable, Sequence
from typing import Any

# The home of these callbacks differs between distributions; `rclpy.node` imports them in all.
from rclpy.node import Node, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from vision_msgs.msg import Detection2DArray


def detector_types() -> list[type]:
    """Return the types that a detector may send. That of yolo_ros needs its workspace."""
    types = [Detection2DArray]
    with contextlib.suppress(ImportError):
        types.append(importlib.import_module("yolo_msgs.msg").DetectionArray)
    return types


class Input:
    """Best effort loses large frames, and reliable hears nothing from a best-effort publisher.

    So `auto` is reliable unless some publisher isn't. It starts reliable: a best-effort publisher
    then doesn't match until the switch, and no message is lost between a match and a switch.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[type],
        callback: Callable[[Any], None],
        *,
        depth: int = 1,
        reliability: str = "auto",
        may_be_latched: bool = False,
        drains: bool = False,
    ) -> None:
        self._drains = drains
        self.topic = node.resolve_topic_name(topic)
        self._node, self._name, self._callback, self._depth = node, topic, callback, depth
        self._types = {
            f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}": kind for kind in types
        }
        self._reliability, self._may_be_latched = reliability, may_be_latched
        self.is_lossy = False  # If set, `auto` is best effort.
        self._subscription: Any = None
        self._choice: tuple[type, bool, bool] | None = None
        self.refresh()

    def refresh(self) -> None:
        """Subscribe anew if the publishers now call for it."""
        publishers = [
            publisher
            for publisher in self._node.get_publishers_info_by_topic(self.topic)
            if publisher.topic_type in self._types
        ]
        kind = self._types[publishers[0].topic_type if publishers else next(iter(self._types))]
        offers = [publisher.qos_profile for publisher in publishers]
        is_reliable = self._reliability == "reliable" or (
            self._reliability == "auto"
            and not self.is_lossy
            and all(offer.reliability != ReliabilityPolicy.BEST_EFFORT for offer in offers)
        )
        latching = {offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers}
        is_latched = self._may_be_latched and latching == {True}
        if (kind, is_reliable, is_latched) == self._choice:
            return
        self.close()
        self._choice = kind, is_reliable, is_latched
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE
            if is_reliable
            else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL
            if is_latched
            else DurabilityPolicy.VOLATILE,
        )
        # rclpy's warning of a QoS mismatch would only describe what the next refresh mends.
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            kind,
            self._name,
            self._drain if self._drains else self._callback,
            qos,
            event_callbacks=events,
        )

    def _drain(self, message: Any) -> None:
        """The executor takes one message a turn, so a busy node's queue would never shorten."""
        self._callback(message)
        subscription = self._subscription
        for _ in range(self._depth):
            with subscription.handle:
                taken = subscription.handle.take_message(subscription.msg_type, False)
            if taken is None:
                return
            self._callback(taken[0])

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._choice = None

    def mismatch(self) -> str | None:
        """Return why a publisher isn't heard, if that won't mend by itself."""
        for info in self._node.get_publishers_info_by_topic(self.topic):
            if info.topic_type not in self._types:
                is_yolo = info.topic_type == "yolo_msgs/msg/DetectionArray"
                return (
                    f"{self.topic} is published as {info.topic_type}, but must be "
                    f"{' or '.join(self._types)}"
                    f"{'; source the workspace of yolo_msgs to read that too' if is_yolo else ''}"
                )
            if self._choice and self._types[info.topic_type] is not self._choice[0]:
                return f"{self.topic} is published as {' and '.join(self._types)}; only one is read"
            is_best_effort = info.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
            if is_best_effort and self._reliability == "reliable":
                return f"{self.topic} is published best effort, but image_reliability is reliable"
        return None

    def describe(self) -> str:
        """Return what a user needs to see why nothing arrives."""
        publishers = [
            f"{info.node_namespace.rstrip('/')}/{info.node_name} ({info.topic_type}, "
            f"{info.qos_profile.reliability.name}, {info.qos_profile.durability.name})"
            for info in self._node.get_publishers_info_by_topic(self.topic)
        ]
        ours = self._subscription.qos_profile.reliability.name
        return f"{self.topic} (subscribed {ours}); publishers: {', '.join(publishers) or 'none'}"
