# MNet: an InceptionV3 with its lower half frozen for each attribute, such as fruit and quality.
# The optimiser and its rate are our choice.
backbone: inception_v3.tv_in1k
per_attribute: true
side: 299
frozen: 0.5
dropout: 0.25
epochs: 10
batch: 16
optimizer: adam
learning_rate: 0.0001
