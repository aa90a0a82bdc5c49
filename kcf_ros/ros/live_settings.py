"""A flat group of settings as a node's parameters, which may change while it runs."""

from __future__ import annotations

from typing import Generic

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from kcf_ros.core.settings.fields import GroupType, SettingError
from kcf_ros.ros.parameter_server import describe


class LiveSettings(Generic[GroupType]):
    """`current` is always valid: a bad value ends the start-up, and is refused after it."""

    def __init__(self, node: Node, defaults: GroupType, read_only: tuple[str, ...] = ()) -> None:
        # The first declaration only reads the value, so that the group words any refusal.
        given = {}
        for name, default in defaults.values().items():
            untyped = ParameterDescriptor(dynamic_typing=True)
            given[name] = node.declare_parameter(name, default, untyped).value
            node.undeclare_parameter(name)
        self.current = defaults.override(given)
        for name, value, rule in self.current.walk():
            descriptor = describe(value, rule)
            descriptor.read_only = name in read_only
            node.declare_parameter(name, value, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._change)

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        known = self.current.values()
        changes = {each.name: each.value for each in parameters if each.name in known}
        try:
            self.current = self.current.override(changes)
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
