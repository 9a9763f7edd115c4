# faster-rcnn with a mask head of three 64-channel convolutions. Every object needs an outline.
family: faster-rcnn
backbone: mobilenetv4_conv_small.e2400_r224_in1k
masks: true
batch: 4
