"""Each class as a Gaussian in feature space, all of one shape.

That gives a good output layer before any training, and a measure of how unusual an image is.
"""

import torch
from torch import Tensor, nn

SHRINKAGE = 0.2
"""Of the mean variance, added in every direction, since few images estimate many of them."""
START_MARGIN = 4
"""A new output layer's usual lead of the first logit over the second."""


def fit_gaussians(features: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """A matrix that makes the scatter within classes round, and the centres after it."""
    features, members = features.double(), nn.functional.one_hot(classes).double()
    centers = members.T @ features / members.sum(dim=0).clamp(min=1)[:, None]
    scatter = (features - centers[classes]).T.cov().reshape(features.shape[1], -1)
    scatter.diagonal().add_(SHRINKAGE * scatter.diagonal().mean() + 1e-4 * features.var() + 1e-12)
    whitening = torch.linalg.inv(torch.linalg.cholesky(scatter)).T
    return whitening.float(), (centers @ whitening).float()


@torch.no_grad()
def start_head(head: nn.Linear, features: Tensor, classes: Tensor) -> None:
    """Set an output layer by linear discriminant analysis.

    A random one would spend the first steps, and distort the backbone meanwhile.
    """
    if head.out_features < 2:
        return
    whitening, centers = fit_gaussians(features, classes)
    middle = centers.mean(dim=0)
    centers = centers - middle
    weight, bias = centers @ whitening.T, -centers @ middle - centers.square().sum(dim=1) / 2
    first, second = (features @ weight.T + bias).topk(2).values.T
    scale = START_MARGIN / (first - second).median().clamp(min=START_MARGIN)
    head.weight.copy_(weight * scale)
    head.bias.copy_(bias * scale)


class Distance(nn.Module):
    """The Mahalanobis distance from the nearest class, of features scaled to one length."""

    whitening: Tensor
    centers: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("whitening", torch.zeros(width, width))
        self.register_buffer("centers", torch.zeros(classes, width))

    def fit(self, features: Tensor, classes: Tensor) -> None:
        whitening, centers = fit_gaussians(nn.functional.normalize(features), classes)
        self.whitening.copy_(whitening)
        self.centers.copy_(centers)

    def forward(self, features: Tensor) -> Tensor:
        offsets = (nn.functional.normalize(features) @ self.whitening)[:, None] - self.centers
        return offsets.square().mean(dim=2).amin(dim=1, keepdim=True).sqrt()
