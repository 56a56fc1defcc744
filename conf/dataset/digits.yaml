# 1,797 images of 8x8 pixels that ship with scikit-learn.
name: digits
_target_: glnpipe.data.sources.builtin.Digits
