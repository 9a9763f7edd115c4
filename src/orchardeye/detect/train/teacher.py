"""Outlines from SAM 2.1, for our small outline network to learn from."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from orchardeye.core import masks
from orchardeye.core.boxes import scaled
from orchardeye.core.images import Picture
from orchardeye.training import hub  # noqa: F401
from orchardeye.training.loop import has_bfloat16
from orchardeye.training.team import Member

MODEL = "facebook/sam2.1-hiera-tiny"
BOXES_AT_ONCE = 16
MIN_PREDICTED_IOU = 0.85


class Teacher:
    """Prompts SAM with boxes. The model is downloaded on first use."""

    def __init__(self) -> None:
        from transformers import Sam2Model, Sam2Processor

        self._device = Member(0, 1).device
        self._processor = Sam2Processor.from_pretrained(MODEL)
        self._model = Sam2Model.from_pretrained(MODEL, use_safetensors=True).to(self._device)

    @torch.inference_mode()
    def __call__(self, picture: Picture, boxes: NDArray) -> NDArray:
        """A mask for each box; an empty one where SAM itself has doubts."""
        prompt = self._processor(
            images=picture.rgb, input_boxes=[boxes.tolist()], return_tensors="pt"
        )
        prompt = prompt.to(self._device)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=has_bfloat16(self._device)):
            embeddings = self._model.get_image_embeddings(prompt["pixel_values"])
            answers = [
                self._model(image_embeddings=embeddings, input_boxes=part, multimask_output=False)
                for part in prompt["input_boxes"].split(BOXES_AT_ONCE, dim=1)
            ]
        logits = torch.cat([a.pred_masks[0, :, 0] for a in answers]).float().cpu().numpy()
        quality = torch.cat([a.iou_scores[0, :, 0] for a in answers]).float().cpu().numpy()
        windows = scaled(masks.windows(boxes), picture.size, logits.shape[:0:-1])
        # Outside the image the logits read 0, which must not count as half inside.
        grids = np.array(list(map(masks.sample, logits, windows, strict=True)))
        trusted = (quality >= MIN_PREDICTED_IOU)[:, None, None] & (grids != 0)
        return (expit(grids) * 255 * trusted).astype(np.uint8)
