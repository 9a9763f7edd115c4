# A small residual network, as published for Fruits-360.
# Its sizes (three blocks of 32, 64 and 128 filters) are our choice.
network: residual
side: 100
augmentation: 0
epochs: 20
patience: 4
optimizer: adam
learning_rate: 0.003
