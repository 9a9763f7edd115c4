# faster-rcnn with infrared as a fourth input channel.
family: faster-rcnn
backbone: mobilenetv4_conv_small.e2400_r224_in1k
infrared: early
batch: 4
