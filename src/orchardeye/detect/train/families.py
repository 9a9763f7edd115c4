"""Builds the network that a description names."""

from collections.abc import Callable
from pathlib import Path

from orchardeye.core.model_folder import FLOAT_WEIGHTS
from orchardeye.detect.description import Description
from orchardeye.detect.train.fast_yolo import FastYolo
from orchardeye.detect.train.network import Network
from orchardeye.detect.train.patch_cnn import PatchCnn
from orchardeye.detect.train.rcnn import Rcnn
from orchardeye.detect.train.single_shot import SingleShot
from orchardeye.detect.train.stock_yolo import StockYolo
from orchardeye.training.weights import load_weights

FAMILIES: dict[str, Callable[[Description, bool], Network]] = {
    "yolo": FastYolo,
    "ultralytics": StockYolo,
    "faster-rcnn": Rcnn,
    "retinanet": SingleShot,
    "ssd": SingleShot,
    "patch-cnn": PatchCnn,
}


def build_network(description: Description, pretrained: bool) -> Network:
    """`pretrained` fetches the backbone's ImageNet weights; without it nothing is downloaded."""
    return FAMILIES[description.recipe.family](description, pretrained)


def load_network(folder: Path, description: Description) -> Network:
    network = build_network(description, pretrained=False)
    load_weights(network, folder / FLOAT_WEIGHTS)
    return network.eval()
