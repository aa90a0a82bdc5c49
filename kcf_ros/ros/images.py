"""Arrays to image messages. `kcf_ros.messages.images` reads them."""

from __future__ import annotations

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header


def to_message(image: np.ndarray, header: Header) -> Image:
    """Return a message of a grey or BGR array, of 8 or 16 bits."""
    message = Image(
        header=header, height=image.shape[0], width=image.shape[1], step=image[0].nbytes
    )
    message.encoding = f"{'mono' if image.ndim == 2 else 'bgr'}{8 * image.itemsize}"
    message.data.frombytes(image.tobytes())  # On Humble, assigning would check each byte in Python.
    return message


def to_compressed(image: np.ndarray, header: Header) -> CompressedImage:
    message = CompressedImage(header=header, format="bgr8; jpeg compressed bgr8")
    message.data.frombytes(cv2.imencode(".jpg", image)[1].tobytes())
    return message
