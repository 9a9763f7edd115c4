# RetinaNet with a 64-channel feature pyramid and group norm in its heads.
family: retinanet
backbone: mobilenetv4_conv_small.e2400_r224_in1k
batch: 4
