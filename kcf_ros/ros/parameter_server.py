"""Declares the config dataclasses as ROS parameters, and keeps the two in step."""

from __future__ import annotations

import array
import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rcl_interfaces.srv import SetParameters
from rclpy.lifecycle import LifecycleNode
from rclpy.parameter import Parameter

from kcf_ros.core.settings.fields import Rule, SettingError
from kcf_ros.parameters import OF_ROS, Parameters, parameter_warnings
from kcf_ros.ros.services import Answer, intercept


class NodeWithOverrides(LifecycleNode):
    """It declares all that it is given, which is the public way to see a misspelt name."""

    def __init__(self, name: str, overrides: Sequence[Parameter] = (), **options: Any) -> None:
        super().__init__(
            name,
            parameter_overrides=list(overrides),
            automatically_declare_parameters_from_overrides=True,
            **options,
        )

    def declare_parameters(
        self, namespace: str, parameters: list[Any], ignore_override: bool = False
    ) -> Any:
        for _, value, descriptor in parameters:
            # An empty list arrives with no value, which rclpy refuses for a fixed type.
            descriptor.dynamic_typing |= value is None
        return super().declare_parameters(namespace, parameters, ignore_override)

    def take_overrides(self) -> list[Parameter]:
        """Return the overrides that aren't ROS's own, and undeclare them."""
        given = self.get_parameters_by_prefix("")
        ours = [parameter for name, parameter in given.items() if not name.startswith(OF_ROS)]
        for parameter in ours:
            self.undeclare_parameter(parameter.name)
        return ours


class ParameterServer:
    def __init__(self, node: NodeWithOverrides, on_change: Callable[[Parameters], None]) -> None:
        self._node, self._on_change = node, on_change
        self._explicit = _values(node.take_overrides())
        for message in parameter_warnings(self._explicit):
            node.get_logger().warning(message)
        self.current = Parameters.resolve(self._explicit)
        for name, value, rule in self.current.walk():
            initial = _parameter(name, value).value
            node.declare_parameter(name, initial, describe(value, rule), ignore_override=True)
        self._types = {name: type(value) for name, value, _ in self.current.walk()}
        self._is_publishing = False
        self._publish()
        # Humble has no callback for after a change, and a guard condition runs right after one.
        self._changed = node.create_guard_condition(self._apply)
        node.add_on_set_parameters_callback(self._check)
        intercept(node, SetParameters, self._set_together)

    def _set_together(self, answer: Answer, request: Any, response: Any) -> Any:
        """`ros2 param load` has each value checked alone, but some only fit once others are set.

        So try them as a whole first. If that is refused, each still gets its own answer.
        """
        ours = [message for message in request.parameters if message.name in self._types]
        if len(ours) > 1:
            self._node.set_parameters_atomically([*map(Parameter.from_parameter_msg, ours)])
        return answer(request, response)

    def _check(self, parameters: list[Parameter]) -> SetParametersResult:
        ours = [parameter for parameter in parameters if parameter.name in self._types]
        if self._is_publishing or not ours:
            return SetParametersResult(successful=True)
        if unset := [parameter.name for parameter in ours if parameter.value is None]:
            return SetParametersResult(successful=False, reason=f"{unset[0]} can't be deleted")
        explicit = {**self._explicit, **_values(ours)}
        for name in (parameter.name for parameter in ours):
            # `ros2 param` sends 1e-05 as text, even from its own dump.
            if self._types[name] is float and isinstance(explicit[name], str):
                with contextlib.suppress(ValueError):
                    explicit[name] = float(explicit[name])
        try:
            self.current = Parameters.resolve(explicit)
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._explicit = explicit
        self._changed.trigger()
        return SetParametersResult(successful=True)

    def _apply(self) -> None:
        self._publish()
        self._on_change(self.current)

    def _publish(self) -> None:
        """Show the values in force: a new preset changes many, and `1` becomes `1.0`."""
        stale = []
        for name, value, _ in self.current.walk():
            wanted, shown = _parameter(name, value), self._node.get_parameter(name)
            if (wanted.type_, wanted.value) != (shown.type_, shown.value):
                stale.append(wanted)
        self._is_publishing = True
        if stale:
            self._node.set_parameters_atomically(stale)
        self._is_publishing = False


def _values(parameters: list[Parameter]) -> dict[str, Any]:
    """An empty list in a YAML file arrives with no value, and so keeps the default."""
    return {
        parameter.name: list(value) if isinstance(value, array.array) else value
        for parameter in parameters
        if (value := parameter.value) is not None
    }


def _parameter(name: str, value: Any) -> Parameter:
    if isinstance(value, tuple):
        return Parameter(name, Parameter.Type.STRING_ARRAY, list(value))
    return Parameter(name, value=value)


def describe(value: Any, rule: Rule) -> ParameterDescriptor:
    # Dynamic typing lets `1` in where `1.0` is meant; the config checks the types instead.
    descriptor = ParameterDescriptor(description=rule.description, dynamic_typing=True)
    if rule.choices:
        descriptor.additional_constraints = f"One of: {', '.join(rule.choices)}"
    elif rule.limits and isinstance(value, int):
        low, high = map(int, rule.limits)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    elif rule.limits:
        start, end = map(float, rule.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=start, to_value=end)]
    return descriptor
