"""The photo that goes with an event."""

import cv2
import numpy as np

from thalweg.arrays import Image, Mask

LONG_SIDE_PX = 1280
OIL_RGB = (255, 64, 200)


def outlined_jpeg(picture: Image, mask: Mask) -> bytes:
    size = (picture.shape[1], picture.shape[0])
    enlarged = cv2.resize(mask.astype(np.uint8) * 255, size) > 127
    contours, _ = cv2.findContours(enlarged.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    photo = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    cv2.drawContours(photo, contours, -1, OIL_RGB[::-1], max(size) // 640 or 1, cv2.LINE_AA)
    return cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
