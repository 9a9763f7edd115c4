# Faster R-CNN with a 64-channel feature pyramid and a box head of 256.
# Any timm backbone will do; the papers use resnet50.a1_in1k, which wants a GPU.
family: faster-rcnn
backbone: mobilenetv4_conv_small.e2400_r224_in1k
batch: 4
