# A small Vision Transformer from ImageNet-21k, whose classes include hundreds of fruits.
backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k
frozen: 0.35
smoothing: 0.05
epochs: 12
learning_rate: 0.0002
weight_decay: 0.05
warm_up: 0.05
