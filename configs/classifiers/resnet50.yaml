# A survey's ResNet-50 by transfer: Adam in one cycle up to 0.001, with gradients clipped at 0.1.
# That the rate peaks after 30% of the run is our choice.
backbone: resnet50.a1_in1k
side: 100
augmentation: 0
epochs: 5
optimizer: adam
warm_up: 0.3
clip_value: 0.1
weight_decay: 0.0001
