# Classes arrive and return at random, and samples repeat (Hemati et al. 2023, sampling-based).
name: cir_sampled
_target_: glnpipe.data.scenarios.cir_sampled
total_phases: 500  # before empty ones are dropped
phase_size: 500
arrival: geometric  # the distribution of a class's first phase; or zipf, uniform
geometric_p: 0.01
zipf_exponent: 1.0
return_probability: 0.2  # or a list, with one for each class
