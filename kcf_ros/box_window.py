"""A window in which a box is dragged on a picture, for the picker and `kcf track --select`.

It uses Tk, because OpenCV's windows are missing from its headless builds, and abort the process
where there is no display.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import cv2

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame

if TYPE_CHECKING:
    from tkinter import Event

Point = tuple[float, float]

_START_SIZE = 960, 540  # of the picture, in screen pixels
_CLICK_SLACK = 4  # screen pixels by which the pointer may move during a click
_ZOOM_STEP = math.sqrt(2)
_MAX_ZOOM = 32.0  # screen pixels for each pixel of the frame
_BLOCKY_ZOOM = 3.0  # From this zoom on, the frame's pixels are shown as squares.
_HELP = "Wheel or + -: zoom.  Right drag: pan.  0: fit.  Esc: cancel a drag.  Q: quit."


class NoWindowError(ValueError):
    """There is no display, or no toolkit. The message completes "... needs"."""


class Mark(NamedTuple):
    """A mark is a labelled box over the picture, in the frame's pixels."""

    box: Box
    label: str
    colour: tuple[int, int, int]  # BGR
    is_dashed: bool = False


class Viewport:
    """It says which part of a frame the window shows. It starts with all of it."""

    def __init__(self, frame_size: tuple[int, int], window_size: tuple[int, int]) -> None:
        self.sizes = frame_size, window_size
        self._fit = min(shown / side for side, shown in zip(*self.sizes, strict=True))
        self.zoom, self._corner = self._fit, (0.0, 0.0)
        self.place((0, 0), (0, 0))

    def to_frame(self, x: float, y: float) -> Point:
        return self._corner[0] + x / self.zoom, self._corner[1] + y / self.zoom

    def to_window(self, box: Box) -> Box:
        return box.moved(-self._corner[0], -self._corner[1]).zoomed(self.zoom, self.zoom)

    def magnify(self, factor: float, pointer: Point) -> None:
        """Zoom about the pointer."""
        anchor = self.to_frame(*pointer)
        self.zoom = max(min(self.zoom * factor, _MAX_ZOOM), self._fit)
        self.place(anchor, pointer)

    def place(self, anchor: Point, pointer: Point) -> None:
        """Put a point of the frame under the pointer, as far as the frame's edges allow."""

        def edge(axis: int) -> float:
            hidden = self.sizes[0][axis] - self.sizes[1][axis] / self.zoom
            wanted = anchor[axis] - pointer[axis] / self.zoom
            return min(max(wanted, 0), hidden) if hidden > 0 else hidden / 2

        self._corner = edge(0), edge(1)

    def visible(self) -> Box:
        """Return the whole pixels of the frame that can be seen."""
        left, top = map(math.floor, self._corner)
        right, bottom = map(math.ceil, self.to_frame(*self.sizes[1]))
        return Box(left, top, right - left, bottom - top).intersection(Box(0, 0, *self.sizes[0]))


class BoxWindow:
    """The caller's loop calls `handle_input` and `draw`, and shows no new frame while `is_held`.

    The callbacks get the frame's pixels.
    """

    def __init__(
        self,
        title: str,
        instructions: str,
        on_box: Callable[[Box], None],
        on_click: Callable[[Point], None] = lambda point: None,
    ) -> None:
        try:
            import tkinter as tk  # Debian and Ubuntu package it apart from Python.
        except ImportError:
            raise NoWindowError("Tk for Python: sudo apt install python3-tk") from None
        try:
            self._root = root = tk.Tk(className="kcf")
        except tk.TclError as error:
            raise NoWindowError(f"a display ({error})") from None
        self._on_box, self._on_click = on_box, on_click
        self.is_closed = False
        self._frame: Frame | None = None
        self._marks: Sequence[Mark] = ()
        self._viewport = Viewport(_START_SIZE, _START_SIZE)
        self._pointer: Point = (0, 0)  # in the window
        self._drag_start: Point | None = None  # in the frame, as is the next
        self._pan_anchor: Point = (0, 0)
        self._is_stale = False

        root.title(title)
        self._status = tk.Label(root, height=3)
        for label in (tk.Label(root, text=f"{instructions}\n{_HELP}", fg="gray30"), self._status):
            # A label that asked for the width of its text would resize the window under a drag.
            label.configure(anchor="nw", justify="left", width=1)
            label.pack(side="bottom", fill="x", padx=6, pady=2)
        width, height = _START_SIZE
        self._canvas = tk.Canvas(
            root, width=width, height=height, bg="black", highlightthickness=0, cursor="crosshair"
        )
        self._canvas.pack(fill="both", expand=True)
        self._photo = tk.PhotoImage(master=root)
        self._picture = self._canvas.create_image(0, 0, image=self._photo, anchor="nw")
        self._bind()

    @property
    def is_held(self) -> bool:
        return self._drag_start is not None

    def bind_key(self, letter: str, action: Callable[[], None]) -> None:
        for key in (letter.lower(), letter.upper()):
            self._root.bind(f"<Key-{key}>", lambda _: action())

    def show(self, frame: Frame, marks: Sequence[Mark] = ()) -> None:
        if frame is not self._frame:
            self._frame, self._is_stale = frame, True
        if marks != self._marks:
            self._marks = marks
            self._draw_marks()

    def say(self, text: str) -> None:
        if text != self._status.cget("text"):
            self._status.configure(text=text)

    def handle_input(self) -> None:
        """Call this before `show`, so that a press is on the picture that the user saw."""
        self._root.update()

    def draw(self) -> None:
        if self._is_stale:
            self._draw_picture()
            self._draw_marks()
        self._root.update_idletasks()

    def destroy(self) -> None:
        self._root.destroy()

    def _bind(self) -> None:
        def close() -> None:
            self.is_closed = True

        def zoom(factor: float) -> None:
            self._viewport.magnify(factor, self._pointer)
            self._is_stale = True

        def on_pointer(sequence: str, action: Callable[[Event], object]) -> None:
            def handle(event: Event) -> None:
                self._pointer = event.x, event.y
                action(event)

            self._canvas.bind(sequence, handle)

        on_pointer("<Motion>", lambda _: self._draw_drag())
        on_pointer("<ButtonPress-1>", lambda _: self._press())
        on_pointer("<ButtonRelease-1>", lambda _: self._release())
        on_pointer("<ButtonPress-3>", lambda _: self._grab())
        on_pointer("<B3-Motion>", lambda _: self._pan())
        # X11 reports the wheel as two buttons, until Tk 9.
        on_pointer("<Button-4>", lambda _: zoom(_ZOOM_STEP))
        on_pointer("<Button-5>", lambda _: zoom(1 / _ZOOM_STEP))
        on_pointer("<MouseWheel>", lambda event: zoom(_ZOOM_STEP ** math.copysign(1, event.delta)))
        self._canvas.bind("<Configure>", self._resize)
        for key in ("<plus>", "<equal>", "<KP_Add>"):
            self._root.bind(key, lambda _: zoom(_ZOOM_STEP))
        for key in ("<minus>", "<KP_Subtract>"):
            self._root.bind(key, lambda _: zoom(1 / _ZOOM_STEP))
        self._root.bind("<Escape>", lambda _: self._end_drag())
        self.bind_key("0", lambda: zoom(0))
        self.bind_key("q", close)
        self._root.protocol("WM_DELETE_WINDOW", close)

    def _resize(self, event: Event) -> None:
        self._status.configure(wraplength=event.width - 16)
        self._is_stale = True

    def _grab(self) -> None:
        self._pan_anchor = self._viewport.to_frame(*self._pointer)

    def _pan(self) -> None:
        self._viewport.place(self._pan_anchor, self._pointer)
        self._is_stale = True

    def _press(self) -> None:
        if self._frame:
            self._drag_start = self._viewport.to_frame(*self._pointer)

    def _release(self) -> None:
        if (start := self._drag_start) is None:
            return
        moved = math.dist(start, self._viewport.to_frame(*self._pointer)) * self._viewport.zoom
        box = self._dragged()
        self._end_drag()
        if moved <= _CLICK_SLACK:
            self._on_click(start)
        else:
            self._on_box(box)

    def _end_drag(self) -> None:
        self._drag_start = None
        self._canvas.delete("drag")

    def _dragged(self) -> Box:
        """Return the box so far, on the edges of the frame's pixels. It may have no area."""
        assert self._frame and self._drag_start
        corners = self._drag_start, self._viewport.to_frame(*self._pointer)
        (left, right), (top, bottom) = (
            sorted(map(round, axis)) for axis in zip(*corners, strict=True)
        )
        return Box(left, top, right - left, bottom - top).intersection(self._frame.bounds)

    def _draw_picture(self) -> None:
        self._is_stale = False
        if not (frame := self._frame):
            return
        sizes = (
            (frame.width, frame.height),
            (self._canvas.winfo_width(), self._canvas.winfo_height()),
        )
        if sizes != self._viewport.sizes:
            self._viewport = Viewport(*sizes)
        region = self._viewport.visible()
        place = self._viewport.to_window(region)
        size = max(round(place.width), 1), max(round(place.height), 1)
        # Only the visible part is converted, and at no more than the screen's resolution.
        patch = frame.sample(
            region, min(size[0], int(region.width)), min(size[1], int(region.height))
        )
        is_blocky = self._viewport.zoom >= _BLOCKY_ZOOM
        patch = cv2.resize(
            patch, size, None, 0, 0, cv2.INTER_NEAREST if is_blocky else cv2.INTER_LINEAR
        )
        ppm = cv2.imencode(".ppm", patch)[1].tobytes()
        self._photo.configure(width=size[0], height=size[1], data=ppm, format="ppm")
        self._canvas.coords(self._picture, round(place.x), round(place.y))

    def _draw_marks(self) -> None:
        self._canvas.delete("mark")
        for mark in self._marks:
            if mark.box.intersection(self._viewport.visible()).area:
                self._draw(mark, "mark")
        self._draw_drag()

    def _draw_drag(self) -> None:
        self._canvas.delete("drag")
        if self.is_held:
            box = self._dragged()
            self._draw(Mark(box, f"{box.width:g} x {box.height:g} px", (255, 255, 255)), "drag")

    def _draw(self, mark: Mark, tag: str) -> None:
        canvas, colour = self._canvas, "#{2:02x}{1:02x}{0:02x}".format(*mark.colour)
        x, y, width, height = self._viewport.to_window(mark.box)
        dash = (6, 4) if mark.is_dashed else ()
        canvas.create_rectangle(
            x, y, x + width, y + height, outline=colour, width=2, dash=dash, tags=tag
        )
        # A detection's label goes below, since a target's is often above the same box.
        if mark.is_dashed:
            text = canvas.create_text(x, y + height + 2, anchor="nw", text=mark.label, tags=tag)
        else:
            text = canvas.create_text(x, y - 2, anchor="sw", text=mark.label, tags=tag)
        _, top, _, bottom = canvas.bbox(text)
        canvas.move(text, max(-x, 0), max(-top, 0) + min(canvas.winfo_height() - bottom, 0))
        canvas.create_rectangle(canvas.bbox(text), fill=colour, width=0, tags=tag)
        canvas.tag_raise(text)
