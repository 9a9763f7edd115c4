# A stock Ultralytics YOLO. `--model yolo11s` or `--model best.pt` is this recipe with that backbone.
family: ultralytics
backbone: yolo26n
learning_rate: 0.002
epochs: 100
