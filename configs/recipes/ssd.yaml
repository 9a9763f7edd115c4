# SSD on three levels of the backbone, with anchors in pixels so that any image size works.
family: ssd
backbone: mobilenetv4_conv_small.e2400_r224_in1k
batch: 8
