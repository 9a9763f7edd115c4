"""Outlines from SAM 2.1, for our small outline network to learn from."""

import os

import numpy as np
import torch
from numpy.typing import NDArray

from orchardeye.core import masks

MODEL = "facebook/sam2.1-hiera-tiny"
BOXES_AT_ONCE = 16


class Teacher:
    """Prompts SAM with boxes. The model is downloaded on first use."""

    def __init__(self) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        from transformers import Sam2Model, Sam2Processor

        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._processor = Sam2Processor.from_pretrained(MODEL)
        self._model = Sam2Model.from_pretrained(MODEL, use_safetensors=True).to(self._device)

    @torch.inference_mode()
    def outline(self, rgb: NDArray, boxes: NDArray) -> tuple[NDArray, NDArray]:
        """A mask for each box, and SAM's own estimate of that mask's IoU."""
        prompt = self._processor(images=rgb, input_boxes=[boxes.tolist()], return_tensors="pt")
        prompt = prompt.to(self._device)
        with torch.autocast(self._device, torch.bfloat16):
            embeddings = self._model.get_image_embeddings(prompt["pixel_values"])
            answers = [
                self._model(image_embeddings=embeddings, input_boxes=part, multimask_output=False)
                for part in prompt["input_boxes"].split(BOXES_AT_ONCE, dim=1)
            ]
        logits = torch.cat([a.pred_masks[0, :, 0] for a in answers]).float().cpu().numpy()
        quality = torch.cat([a.iou_scores[0, :, 0] for a in answers]).float().cpu().numpy()
        to_logits = np.tile(np.divide(logits.shape[:0:-1], rgb.shape[1::-1]), 2)
        grids = np.stack(
            [
                masks.sample(*pair)
                for pair in zip(logits, masks.windows(boxes) * to_logits, strict=True)
            ]
        )
        return (255 / (1 + np.exp(-grids.clip(-20, 20)))).astype(np.uint8), quality
