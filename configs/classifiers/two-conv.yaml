# Two pooled convolutions and two dense layers, as published for Fruits-360.
# The widths (16 and 32 filters, 128 units) are our choice.
network: two-conv
side: 100
augmentation: 0
epochs: 20
patience: 4
optimizer: adam
