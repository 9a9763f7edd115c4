# The shipped generalist, from ImageNet weights; scripts/rebuild_fruit_model.py uses it.
family: yolo
backbone: mobilenetv4_conv_small.e2400_r224_in1k
masks: true
learning_rate: 0.0015
scale_jitter: [0.5, 1.4]
input_pixels: 518400  # 960 x 540, which a 1080p JPEG decodes to directly
