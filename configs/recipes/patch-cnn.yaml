# The orange-picking robot's CNN, without pretraining: 64 patches of 128 px a step.
# The paper does not say where its boxes come from; ours are proposed by colour.
family: patch-cnn
optimizer: rmsprop
learning_rate: 0.01
weight_decay: 0
batch: 4  # The squares that the patches are drawn from.
epochs: 20
