# A survey's CNN from scratch: Adam at 0.001 and dropout of 0.5.
# Its sizes (four pooled convolutions of 16 to 128 filters, 256 units) are our choice.
network: plain-cnn
side: 100
dropout: 0.5
augmentation: 0
epochs: 20
optimizer: adam
