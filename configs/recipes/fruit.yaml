# The boxes of the shipped generalist, from ImageNet weights; scripts/rebuild_fruit_model.py uses it.
family: yolo
backbone: mobilenetv4_conv_small.e2400_r224_in1k
optimizer: muon
learning_rate: 0.0018
weight_decay: 0.03
scale_jitter: [0.5, 1.4]
input_pixels: 518400  # 960 x 540, which a 1080p JPEG decodes to directly
