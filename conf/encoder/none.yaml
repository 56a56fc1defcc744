name: none
_target_: glnpipe.data.encoders.Encoder
image_size: null
