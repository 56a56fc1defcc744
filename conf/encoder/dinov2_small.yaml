name: dinov2_small
_target_: glnpipe.data.encoders.Timm
model: vit_small_patch14_dinov2.lvd142m
image_size: 112
weights: null
precision: auto  # bfloat16 on a processor that has it, else float32
