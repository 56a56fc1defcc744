name: resnet50_block4
_target_: glnpipe.data.encoders.ResNet50
block: 4
model: resnet50.tv_in1k
image_size: 32
weights: null
precision: float32  # so that the thesis's tables hardly depend on the processor; or auto, bfloat16
