"""The 160×90×2 semantic mask of a frame's objects, and its 16×9 cells."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.records import Objects, Singles
from edge_agent.vocabulary import CATEGORIES, MASK_SIZE

WIDTH, HEIGHT = MASK_SIZE
CELL: Final = 10  # pixels along the side of one cell of the attention mask
COLUMNS: Final = WIDTH // CELL
ROWS: Final = HEIGHT // CELL
CELLS: Final = ROWS * COLUMNS
PLANES: Final = len(CATEGORIES) + 4
OCCUPIED: Final = PLANES - 1  # the plane that is 1 in every cell with an object

LIGHT: Final = CATEGORIES.index("traffic_light")
HEIGHTS: Final = np.array([1.55, 3.1, 3.0, 1.7, 1.7, 1.6, 1.7, 0.9])  # m, by category
VIEW_WIDTH: Final = 1.5  # of a typical dash camera, per metre ahead
FURTHEST: Final = 500.0  # m
VIEW_HEIGHT: Final = 0.8

_CELL_OF_PIXEL = (np.arange(HEIGHT)[:, None] // CELL * COLUMNS + np.arange(WIDTH) // CELL).ravel()


class Scene(NamedTuple):
    planes: Singles  # (CELLS, PLANES): each category's cover, nearness, side, closeness to our path, occupied
    pixels: Singles  # (objects, CELLS): how many of each object's visible pixels lie in each cell


def distances(objects: Objects) -> NDArray[np.float64]:
    """As measured, or else from the height of the box."""
    guessed = HEIGHTS[objects["category"]] / VIEW_HEIGHT / np.maximum(objects["y2"] - objects["y1"], 0.005)
    return np.minimum(np.where(objects["distance"] >= 0, objects["distance"], guessed), FURTHEST)


def _owners(objects: Objects) -> NDArray[np.int32]:
    """Which object, counted from 1, shows at each pixel: participants in one channel, lights in the other."""
    owners = np.zeros((2, HEIGHT, WIDTH), np.int32)
    order = np.argsort(-distances(objects), kind="stable")
    columns = (objects[name][order].tolist() for name in ("category", "x1", "y1", "x2", "y2"))
    for index, category, x1, y1, x2, y2 in zip(order.tolist(), *columns, strict=True):
        if x2 > 0 and y2 > 0 and x1 < 1 and y1 < 1:
            left, top = int(max(x1, 0) * WIDTH), int(max(y1, 0) * HEIGHT)
            right, bottom = max(round(min(x2, 1) * WIDTH), left + 1), max(round(min(y2, 1) * HEIGHT), top + 1)
            owners[int(category == LIGHT), top:bottom, left:right] = index + 1
    return owners


def semantic_mask(objects: Objects) -> NDArray[np.uint8]:
    """(90, 160, 2): traffic participants and traffic lights. A pixel is its category's index plus 1, or 0."""
    values = np.concatenate([[0], objects["category"] + 1]).astype(np.uint8)
    return values[_owners(objects)].transpose(1, 2, 0)


def scene(objects: Objects) -> Scene:
    """The semantic mask pooled over each cell, which is the networks' fixed first layer."""
    planes = np.zeros((CELLS, PLANES), np.float32)
    count = len(objects)
    if count == 0:
        return Scene(planes, np.zeros((0, CELLS), np.float32))
    owners = _owners(objects).ravel()
    painted = np.flatnonzero(owners != 0)
    places = (owners[painted] - 1) * CELLS + _CELL_OF_PIXEL.take(painted, mode="wrap")
    pixels = np.bincount(places, minlength=count * CELLS).reshape(count, CELLS).astype(np.float32)

    distance = distances(objects)
    left, right = ((0.5 - objects[edge]) * VIEW_WIDTH * distance for edge in ("x1", "x2"))
    traits = np.zeros((count, PLANES), np.float32)
    traits[np.arange(count), objects["category"]] = 1 / CELL**2
    traits[:, -4] = 20 / (distance + 10)
    traits[:, -3] = np.tanh((left + right) / 12)
    traits[:, -2] = np.exp(-np.maximum(np.maximum(right, -left), 0) / 2)
    traits[:, OCCUPIED] = 1
    planes = pixels.T @ traits
    # The root keeps a distant pedestrian's few pixels from vanishing beside a bus.
    np.sqrt(planes[:, :-4], out=planes[:, :-4])
    planes[:, -4:] /= np.maximum(planes[:, OCCUPIED:], 1)
    return Scene(planes, pixels)


def mean_attention(pixels: Singles, attention: Singles) -> Singles:
    """Each object's mean attention over its visible pixels; 0 for one that is hidden."""
    mean: Singles = pixels @ attention / np.maximum(pixels.sum(axis=1), 1)
    return mean
