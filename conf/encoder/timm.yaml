name: timm
_target_: glnpipe.data.encoders.Timm
model: resnet18.a1_in1k
image_size: null  # the model's own
weights: null
precision: float32  # or auto, bfloat16
