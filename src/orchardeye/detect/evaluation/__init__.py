"""Scoring detections against labels, by COCO's rules."""

from orchardeye.detect.evaluation.scoring import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
