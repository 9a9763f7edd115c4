# The general quality ViT, from scratch: images on a black canvas, and all tokens flattened into
# dense layers of 500 and 250. Its sizes (patches of 20 px, four blocks 64 wide) are our choice.
# The pretrained ViT to set beside it is `default`.
network: flat-vit
side: 200
canvas: true
dropout: 0.2
epochs: 40
learning_rate: 0.0005
weight_decay: 0.0001
warm_up: 0.1
