# Seven convolutions in three pooled groups and three dense layers, as published for Fruits-360.
# The widths (16, 32 and 64 filters, 256 and 128 units) are our choice.
network: seven-conv
side: 100
augmentation: 0
epochs: 20
patience: 4
optimizer: adam
