import math
import shutil
from importlib.resources import files

import numpy as np
import onnx
import pytest
import torch
from classify.swatches import TINY, swatch, write_set

from orchardeye import (
    OrchardeyeError,
    cross_validate,
    evaluate_classifier,
    load_classifier,
    train_classifier,
)
from orchardeye.classify.attributes import attributes_of
from orchardeye.classify.description import Description, Request
from orchardeye.classify.recipe import load_recipe
from orchardeye.classify.stock import read_stock
from orchardeye.classify.train.attack import attacked
from orchardeye.classify.train.export import export
from orchardeye.classify.train.gaussians import start_head
from orchardeye.classify.train.network import Network
from orchardeye.classify.train.robustness import accuracy_under_attack
from orchardeye.classify.training import learnable
from orchardeye.core.progress import silent
from orchardeye.core.runtime import load_runtime
from orchardeye.training import loop
from orchardeye.training.onnx_files import to_onnx, with_int8_weights

RECIPES = sorted(path.stem for path in (files("orchardeye.configs") / "classifiers").iterdir())
NAMES = ("Apple_Bad", "Apple_Good", "Lime_Bad")


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("set"))


@pytest.fixture(scope="module")
def model(images, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    train_classifier(images, out, TINY)
    return out


def test_it_learns_and_doubts_what_it_has_never_seen(images, model, tmp_path):
    assert evaluate_classifier(images, model).accuracy == 1
    classifier = load_classifier(model)
    assert classifier(swatch("Lime", "Bad", 99)).best == "Lime_Bad"
    assert "unlike" in classifier(np.full((50, 70, 3), (0, 0, 255), np.uint8)).reason
    assert export(model, tmp_path / "float", int8=False) == (1, 1)


def test_a_resumed_run_ends_as_an_unbroken_one_and_never_reads_the_test_split(
    images, model, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    source, out = shutil.copytree(images, tmp_path / "set"), tmp_path / "broken"
    write_set(source, (("test", 2),), "{split}/Plum")
    (source / "test/Plum/torn.png").write_text("x")

    def kill(task, done, total):
        if task == "Training" and done > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_classifier(source, out, TINY, progress=kill)
    assert len(load_classifier(out).names) == 4
    with pytest.raises(OrchardeyeError, match="--resume"):
        train_classifier(source, out, TINY)
    train_classifier(source, out, resume=True)
    assert (out / "classifier.onnx").read_bytes() == (model / "classifier.onnx").read_bytes()
    assert "torn.png" not in caplog.text


def test_patience_ends_a_run_that_has_stopped_gaining(images, tmp_path):
    reports = []
    stuck = TINY.model_copy(update={"patience": 1, "learning_rate": 1e-12, "adversarial": 4})
    train_classifier(images, tmp_path, stuck, progress=lambda task, *_: reports.append(task))
    assert reports.count("Training") == 2 * 3 + 1  # Of 8 epochs of 3 steps.


def test_a_new_validation_split_keeps_groups_whole_and_names_a_damaged_image(tmp_path, caplog):
    write_set(tmp_path, (("", 12),), "{fruit}")
    (tmp_path / "Lime/tree1_torn.png").write_text("x")
    request = Request(group=r"tree\d")
    dataset = learnable(tmp_path, request)
    about = Description(names=dataset.names, recipe=TINY, side=32, request=request)
    stock = read_stock(dataset, about, math.inf, silent)
    tree_of = {
        swatch(path.parent.name, quality, int(path.stem[6:])).tobytes(): path.stem[:5]
        for path in tmp_path.glob("*/*[0-9].png")
        for quality in ("Good", "Bad")
    }
    trees = [
        {tree_of[stock.pixels[r].tobytes()] for r in rows} for rows in (stock.train, stock.val)
    ]
    assert (len(stock.train), len(stock.val)) == (40, 8) and not trees[0] & trees[1]
    assert "tree1_torn.png" in caplog.text


def test_folds_part_no_group_and_judge_each_image_once(images):
    result = cross_validate(images, TINY, folds=2, epochs=1, target="fruit", group=r"tree\d")
    first, second = ({o.image.stem[:5] for o in fold.outcomes} for fold in result.folds)
    assert first and second and not first & second
    assert sorted(o.image for o in result.pooled.outcomes) == sorted(images.rglob("*.png"))
    assert result.pooled.names == ["apple", "lime"]


def test_an_attack_stays_within_its_strength_and_does_harm(images, model):
    pixels, slope = torch.tensor([0.0, 100, 100, 254]), torch.tensor([-1.0, -2, 0.1, 1])
    for steps in (1, 5):
        assert attacked(pixels, slope.dot, 4, steps).tolist() == [0, 96, 104, 255]
    left = accuracy_under_attack(model, evaluate_classifier(images, model), [0, 128])
    assert left[0] == 1 and left[128] < 0.5


@pytest.mark.parametrize("name", sorted(set(RECIPES) - {"mnet-joint"}))
def test_every_recipe_builds_and_learns_in_just_its_unfrozen_layers(name):
    recipe = load_recipe(name)
    about = Description(names=NAMES, attributes=attributes_of(NAMES), recipe=recipe, side=80)
    network = Network(about, pretrained=False).train()
    pixels = np.random.default_rng(0).integers(0, 256, (2, 80, 80, 3), np.uint8)
    network.loss((pixels, np.array([0, 2]))).backward()
    assert [branch.head.out_features for branch in network.branches] == (
        [2, 2] if recipe.per_attribute else [3]
    )
    weights = list(network.branches[-1].trunk.parameters())
    assert (weights[0].grad is None) == bool(recipe.frozen) and weights[-1].grad is not None
    assert network.eval()(torch.from_numpy(pixels)).shape == (2, 4)


def test_branches_with_equal_weights_export_to_the_same_answers(tmp_path):
    recipe = TINY.model_copy(update={"per_attribute": True})
    about = Description(names=NAMES, attributes=attributes_of(NAMES), recipe=recipe, side=32)
    network = Network(about, pretrained=False)
    network.branches[1].trunk.load_state_dict(network.branches[0].trunk.state_dict())
    inputs = np.random.default_rng(0).integers(256, size=(3, 1, 32, 32, 3), dtype=np.uint8)
    graph = with_int8_weights(to_onnx(network, inputs[0], any_size=False), spared="/distance/.*")
    onnx.save(graph, tmp_path / "twins.onnx")
    run = load_runtime(tmp_path / "twins.onnx")
    for pixels in inputs:
        expected = network(torch.from_numpy(pixels)).detach().numpy()
        assert run(pixels) == pytest.approx(expected, abs=0.1)


def test_a_new_head_sees_past_a_loud_direction_that_says_nothing():
    torch.manual_seed(0)
    classes, head = torch.arange(300) % 3, torch.nn.Linear(20, 3)
    features = torch.randn(300, 20) + 30 + 5 * torch.randn(300, 1)
    features[:, 0] += 8 * classes
    start_head(head, features, classes)
    assert (head(features).argmax(dim=1) == classes).float().mean() > 0.98


def test_mistakes_are_reported_before_any_work(images, tmp_path):
    for options, cause in (
        ({"model": "alexnet"}, "the recipes are default"),
        ({"model": "mnet", "target": "fruit"}, "classes that tell two"),
        ({"target": "ripeness"}, "do not tell the ripeness"),
        ({"only": "fig"}, "choose from apple, lime"),
        ({"only": "lime", "target": "fruit"}, "two classes, but has only lime"),
    ):
        with pytest.raises(OrchardeyeError, match=cause):
            train_classifier(images, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
