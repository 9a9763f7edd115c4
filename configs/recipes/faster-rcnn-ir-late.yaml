# Two of faster-rcnn, one on colour and one on infrared, whose detections are merged.
family: faster-rcnn
backbone: mobilenetv4_conv_small.e2400_r224_in1k
infrared: late
batch: 4
