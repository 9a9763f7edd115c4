# Our fast YOLO with its outline network. It starts from the shipped model.
family: yolo
backbone: mobilenetv4_conv_small.e2400_r224_in1k
start: fruit
masks: true
learning_rate: 0.001
