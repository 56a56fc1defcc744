name: timm
_target_: glnpipe.data.encoders.Timm
model: resnet18.a1_in1k
image_size: null  # the model's own
weights: null
precision: auto  # bfloat16 on a processor that has it, else float32
