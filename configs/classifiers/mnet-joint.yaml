# What MNet is compared with: the same network once, over all combinations of attributes.
backbone: inception_v3.tv_in1k
side: 299
frozen: 0.5
dropout: 0.25
epochs: 10
batch: 16
optimizer: adam
learning_rate: 0.0001
